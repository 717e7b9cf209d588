"""Tasks, their labels and their reports."""

from functools import partial
from typing import Annotated

from anyio import to_thread
from fastapi import Query, Request

from razbor.client.client import Client
from razbor.contracts import limits
from razbor.contracts.http import LabelsRequest, LabelUse
from razbor.contracts.labels import Imported
from razbor.contracts.options import Words
from razbor.contracts.report import Report
from razbor.contracts.task import SentTask, TaskVersion
from razbor.kinds.intake import Rows
from razbor.web.access import ThisCaller, ThisClient, router_for
from razbor.web.api.uploads import FILE_BODY, Upload
from razbor.web.site import ThisSite

anyone = router_for(None, tag="tasks")
producers = router_for("producer", tag="tasks", body_bytes=limits.TASK_FILE_BYTES)
# Labels set the threshold for everyone's rows.
admins = router_for("admin", tag="tasks")
uploads = router_for("admin", tag="tasks", body_bytes=limits.UPLOAD_BYTES)
ROUTERS = (uploads, admins, producers, anyone)


class LabelsUpload(Upload, LabelUse):
    label_column: Words | None = None
    date_column: Words | None = None


@anyone.get("/v1/tasks")
def list_tasks(client: ThisClient) -> list[TaskVersion]:
    return client.tasks()


@producers.post("/v1/tasks")
def define_task(site: ThisSite, client: ThisClient, caller: ThisCaller, task: SentTask) -> TaskVersion:
    """Publish a task. Only an admin may change a stored one, or name a model that the server does not offer."""
    return client.task(task, offered=site.offered_to(caller))


@anyone.get("/v1/tasks/{name:path}/report")
def get_report(client: ThisClient, name: str) -> Report:
    """What `razbor report --json` prints."""
    return client.report(name)


@anyone.get("/v1/tasks/{name:path}")
def get_task(client: ThisClient, name: str) -> TaskVersion:
    return client.task(name)


@admins.post("/v1/tasks/{name:path}/labels", status_code=202)
async def import_labels(site: ThisSite, client: ThisClient, name: str, labels: LabelsRequest) -> Imported:
    """Import labelled rows. A worker then fits a calibration; the report says `fitting` meanwhile."""
    return await to_thread.run_sync(_learn, client, name, labels.rows, labels, limiter=site.bulk_threads)


@uploads.post("/v1/tasks/{name:path}/labels/file", status_code=202, openapi_extra=FILE_BODY)
async def import_labels_file(
    request: Request, site: ThisSite, client: ThisClient, name: str, how: Annotated[LabelsUpload, Query()]
) -> Imported:
    """Import a file of labelled rows."""
    return await how.hand_over(
        request,
        site,
        client,
        name,
        partial(_learn, client, name, use=how),
        how.label_column,
        how.date_column,
        labelled=True,
    )


def _learn(client: Client, task: str, rows: Rows, use: LabelUse) -> Imported:
    return client.learn(
        task,
        rows,
        train_only=use.train_only,
        skip_unknown=use.skip_unknown,
        relabelled=use.relabelled,
        wait=False,
    )
