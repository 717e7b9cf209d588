"""What `status` and the report say about tasks and about the whole installation."""

from sqlalchemy import Connection

from razbor.contracts.language import Translator
from razbor.contracts.overview import Overview, TaskStatus, WorkerStatus
from razbor.contracts.report import Report
from razbor.contracts.result import Reason
from razbor.kinds import kind_of
from razbor.kinds.task_labels import count_labels
from razbor.pipeline.jobs.following import status_of
from razbor.pipeline.learning.oversight import held_rows
from razbor.pipeline.status.advice import Situation, advice
from razbor.store.catalog import tasks
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.learning import calibrations, fits
from razbor.store.ledger import decisions as results
from razbor.store.ledger import jobs, rejections
from razbor.store.reviewing import audits, reviews
from razbor.store.service import workers

_SHOWN = 20
_RECENT_ROWS = 2_000


def overview(database: Database) -> Overview:
    with database.transaction() as connection:
        return Overview(
            jobs=[status_of(connection, job) for job in jobs.latest(connection, _SHOWN)],
            tasks=[_report(connection, version).task for version in tasks.all_current(connection)],
            reviews=reviews.depth(connection),
            workers=workers.alive(connection),
            rejected_messages=rejections.latest(connection, _SHOWN),
        )


def live_workers(database: Database) -> list[WorkerStatus]:
    with database.transaction() as connection:
        return workers.alive(connection)


def report(database: Database, version_id: int) -> Report:
    with database.transaction() as connection:
        return _report(connection, tasks.version(connection, version_id))


def _report(connection: Connection, version: Version) -> Report:
    calibration = calibrations.active(connection, version)
    counts, held = (
        count_labels(connection, version),
        held_rows(connection, fits.in_use(connection, version.task_id)),
    )
    recent = results.recent(connection, version.id, _RECENT_ROWS)
    audited = audits.of_version(connection, version, kind_of(version.task).agrees)
    now = Situation(
        version,
        calibration,
        counts,
        held,
        calibrations.recent_fault(connection, version),
        audited.oldest_waiting,
    )
    status = TaskStatus(
        name=version.task.name,
        version=version.number,
        model=str(version.model),
        labels=counts.labels,
        fair_labels=counts.fair,
        calibration=version.calibration,
        threshold=version.threshold,
        max_error=version.task.review.target,
        fitting=version.fit_owed,
        recent_rows=len(recent),
        decided_alone=sum(row.status == "accepted" for row in recent) / len(recent) if recent else None,
        audits=len(audited.wrong),
        audit_errors=sum(audited.wrong),
        drift_at=version.drift_at,
        unconfirmed=held.rows[Reason.UNCONFIRMED],
        recalled=held.rows[Reason.RECALLED],
        answers_needed=held.answers_needed,
        reviews=reviews.depth(connection, version.task_id),
        advice=advice(Translator("en"), now),
        russian_advice=advice(Translator("ru"), now),
    )
    return Report(task=status, options=version.task.shared_options, calibration=calibration)
