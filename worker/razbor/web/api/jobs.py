"""Jobs and their results."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, BinaryIO

from anyio import to_thread
from fastapi import Header, Query, Request
from fastapi.responses import StreamingResponse

from razbor.client.job import Job
from razbor.contracts import limits
from razbor.contracts.http import ResultPage, ResultQuery
from razbor.contracts.job import JobRequest, JobStatus, Lane
from razbor.contracts.result import AnswerFilter
from razbor.contracts.table import Table
from razbor.contracts.validation import Name
from razbor.files.formats import Format
from razbor.web.access import ThisCaller, ThisClient, router_for
from razbor.web.api.queries import EACH_ONCE
from razbor.web.api.uploads import FILE_BODY, Upload
from razbor.web.site import ThisSite

producers = router_for("producer", tag="jobs")
uploads = router_for("producer", tag="jobs", body_bytes=limits.UPLOAD_BYTES)
readers = router_for(("producer", "reader"), tag="jobs")
ROUTERS = (uploads, producers, readers)

IdempotencyKey = Annotated[
    Name | None, Header(description="One key gives one job, however often it is sent with the same content.")
]

_CHUNK_BYTES = 2**18


class JobUpload(Upload):
    task: Name
    lane: Lane | None = None


class ExportQuery(AnswerFilter):
    format: Format = "jsonl"


@producers.post("/v1/jobs", status_code=202)
async def submit_job(
    site: ThisSite,
    client: ThisClient,
    caller: ThisCaller,
    job: JobRequest,
    idempotency_key: IdempotencyKey = None,
) -> JobStatus:
    """Store a job. Once this answers, each of its rows will get exactly one result."""

    def submit() -> JobStatus:
        return client.submit(
            job.task,
            job.rows,
            idempotency_key=idempotency_key,
            lane=job.lane,
            offered=site.offered_to(caller),
        ).status()

    # A live request must not queue behind the night's uploads.
    small = len(job.rows) <= limits.PAGE_ROWS
    return await to_thread.run_sync(submit, limiter=None if small else site.bulk_threads)


@uploads.post("/v1/jobs/file", status_code=202, openapi_extra=FILE_BODY)
async def submit_file(
    request: Request,
    site: ThisSite,
    client: ThisClient,
    how: Annotated[JobUpload, Query()],
    idempotency_key: IdempotencyKey = None,
) -> JobStatus:
    """Store a file's rows as a job, under a stored task."""

    def submit(table: Table) -> JobStatus:
        return client.submit(how.task, table, idempotency_key=idempotency_key, lane=how.lane).status()

    return await how.hand_over(request, site, client, how.task, submit)


@readers.get("/v1/jobs/by-key/{key:path}")
def find_job(client: ThisClient, key: str) -> JobStatus:
    """A job's status by its idempotency key. Each producer has keys of its own."""
    return client.job(key).status()


@readers.get("/v1/jobs/{job}")
def get_job(client: ThisClient, job: int) -> JobStatus:
    return client.job(job).status()


@readers.get("/v1/jobs/{job}/results", dependencies=EACH_ONCE)
def get_results(
    client: ThisClient, caller: ThisCaller, job: int, query: Annotated[ResultQuery, Query()]
) -> ResultPage:
    """Rows with their results as they now stand, in the order sent."""
    found, start, stop = client.job(job), query.start, query.start + query.limit
    if query.answer is None and caller.route is None:
        return ResultPage(results=list(found.stream(start, stop)), next=stop if stop < found.total else None)
    # Pages by position would be mostly empty, and would tell a reader how large the job is.
    matching = found.stream(start, answer=query.answer)
    results = list(islice(matching, query.limit))
    return ResultPage(results=results, next=next((result.position for result in matching), None))


@readers.get(
    "/v1/jobs/{job}/export",
    dependencies=EACH_ONCE,
    response_class=StreamingResponse,
    responses={200: {"content": {"application/octet-stream": {}}}},
)
async def export_job(
    site: ThisSite, client: ThisClient, job: int, query: Annotated[ExportQuery, Query()]
) -> StreamingResponse:
    """The file that `razbor export` writes."""
    name = f"razbor-job-{job}.{query.format}"
    file = await to_thread.run_sync(
        lambda: _exported(client.job(job), name, query.answer), limiter=site.bulk_threads
    )
    headers = {
        "content-disposition": f'attachment; filename="{name}"',
        "content-length": str(os.fstat(file.fileno()).st_size),
    }
    return StreamingResponse(_chunks(file), media_type="application/octet-stream", headers=headers)


def _exported(job: Job, name: str, answer: str | None) -> BinaryIO:
    """The file is open and already removed, so a broken download leaves nothing."""
    with TemporaryDirectory(prefix="razbor-") as folder:
        job.export(Path(folder, name), answer=answer)
        return Path(folder, name).open("rb")


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk


@producers.post("/v1/jobs/{job}/cancel")
def cancel_job(client: ThisClient, job: int) -> JobStatus:
    """Cancel the rows that wait for a worker or for a person."""
    found = client.job(job)
    found.cancel()
    return found.status()


@producers.post("/v1/jobs/{job}/retry")
def retry_job(client: ThisClient, job: int) -> JobStatus:
    """Queue the failed and cancelled rows again."""
    found = client.job(job)
    found.retry()
    return found.status()
