"""Jobs and their results."""

import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, BinaryIO

from anyio import to_thread
from fastapi import Header, Query, Request
from fastapi.responses import StreamingResponse

from razbor.client.job import Job
from razbor.contracts import limits
from razbor.contracts.http import ResultPage
from razbor.contracts.job import JobRequest, JobStatus, Lane
from razbor.contracts.table import Table
from razbor.contracts.validation import Name
from razbor.files.formats import Format
from razbor.web.access import ThisCaller, router_for
from razbor.web.api.uploads import FILE_BODY, Upload
from razbor.web.site import ThisSite

producers = router_for("producer", tag="jobs")
uploads = router_for("producer", tag="jobs", body_bytes=limits.UPLOAD_BYTES)
ROUTERS = (uploads, producers)

IdempotencyKey = Annotated[
    Name | None, Header(description="One key gives one job, however often it is sent with the same content.")
]

_CHUNK_BYTES = 2**18


class JobUpload(Upload):
    task: Name
    lane: Lane | None = None


@producers.post("/v1/jobs", status_code=202)
async def submit_job(
    site: ThisSite, caller: ThisCaller, job: JobRequest, idempotency_key: IdempotencyKey = None
) -> JobStatus:
    """Store a job. Once this answers, each of its rows will get exactly one result."""

    def submit() -> JobStatus:
        return site.client.submit(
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
    how: Annotated[JobUpload, Query()],
    idempotency_key: IdempotencyKey = None,
) -> JobStatus:
    """Store a file's rows as a job, under a stored task."""

    def submit(table: Table) -> JobStatus:
        return site.client.submit(how.task, table, idempotency_key=idempotency_key, lane=how.lane).status()

    return await how.hand_over(request, site, how.task, submit)


@producers.get("/v1/jobs/by-key/{key:path}")
def find_job(site: ThisSite, key: str) -> JobStatus:
    """A job's status by its idempotency key, also for one sent through Celery."""
    return site.client.job(key).status()


@producers.get("/v1/jobs/{job}")
def get_job(site: ThisSite, job: int) -> JobStatus:
    return site.client.job(job).status()


@producers.get("/v1/jobs/{job}/results")
def get_results(
    site: ThisSite,
    job: int,
    start: Annotated[int, Query(ge=0, description="The first row's position.")] = 0,
    limit: Annotated[int, Query(ge=1, le=limits.PAGE_ROWS)] = limits.PAGE_ROWS,
) -> ResultPage:
    """Rows with their results as they now stand, in the order sent."""
    found, stop = site.client.job(job), start + limit
    return ResultPage(results=list(found.stream(start, stop)), next=stop if stop < found.total else None)


@producers.get(
    "/v1/jobs/{job}/export",
    response_class=StreamingResponse,
    responses={200: {"content": {"application/octet-stream": {}}}},
)
async def export_job(site: ThisSite, job: int, format: Format = "jsonl") -> StreamingResponse:
    """The file that `razbor export` writes."""
    name = f"razbor-job-{job}.{format}"
    file = await to_thread.run_sync(lambda: _exported(site.client.job(job), name), limiter=site.bulk_threads)
    headers = {
        "content-disposition": f'attachment; filename="{name}"',
        "content-length": str(os.fstat(file.fileno()).st_size),
    }
    return StreamingResponse(_chunks(file), media_type="application/octet-stream", headers=headers)


def _exported(job: Job, name: str) -> BinaryIO:
    """The file is open and already removed, so a broken download leaves nothing."""
    with TemporaryDirectory(prefix="razbor-") as folder:
        job.export(Path(folder, name))
        return Path(folder, name).open("rb")


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk


@producers.post("/v1/jobs/{job}/cancel")
def cancel_job(site: ThisSite, job: int) -> JobStatus:
    """Cancel the rows that wait for a worker or for a person."""
    found = site.client.job(job)
    found.cancel()
    return found.status()


@producers.post("/v1/jobs/{job}/retry")
def retry_job(site: ThisSite, job: int) -> JobStatus:
    """Queue the failed and cancelled rows again."""
    found = site.client.job(job)
    found.retry()
    return found.status()
