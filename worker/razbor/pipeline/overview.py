"""What `status` and the report say about tasks and about the whole installation."""

from sqlalchemy import Connection

from razbor.contracts.overview import Overview, TaskStatus, WorkerStatus
from razbor.contracts.report import Calibration, Report
from razbor.kinds import kind_of
from razbor.pipeline import calibrations
from razbor.pipeline.jobs import status_of
from razbor.pipeline.tasks import count_labels
from razbor.store import audits, jobs, rejections, results, reviews, tasks, workers
from razbor.store.database import Database
from razbor.store.tasks import Version

_SHOWN = 20
_RECENT_ROWS = 2_000
_MORE_LABELS = (
    "Import labelled history with `razbor learn`, or answer reviews with `razbor review` or the desk."
)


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
    labels, fair = count_labels(connection, version)
    recent = results.recent(connection, version.id, _RECENT_ROWS)
    audited = audits.of_version(connection, version, kind_of(version.task).agrees)
    status = TaskStatus(
        name=version.task.name,
        version=version.number,
        model=str(version.model),
        labels=labels,
        fair_labels=fair,
        calibration=version.calibration,
        threshold=version.threshold,
        max_error=version.task.review.target,
        fitting=version.fit_owed,
        recent_rows=len(recent),
        decided_alone=sum(row.status == "accepted" for row in recent) / len(recent) if recent else None,
        audits=len(audited.wrong),
        audit_errors=sum(audited.wrong),
        drift_at=version.drift_at,
        reviews=reviews.depth(connection, version.task_id),
        advice=_advice(version, calibration, labels, fair),
    )
    return Report(task=status, options=version.task.shared_options, calibration=calibration)


def _unlearned(calibration: Calibration | None) -> str:
    if calibration is None or not calibration.unlearned:
        return ""
    return (
        f"There are too few labels of the urgent {', '.join(calibration.unlearned)}, so the model alone watches "
        "for them, which is slow and raises false alarms. Add examples with `razbor learn --train-only`."
    )


def _advice(version: Version, calibration: Calibration | None, labels: int, fair: int) -> str | None:
    if version.fit_error:
        return f"The last fit failed. {version.fit_error}"
    target = version.task.review.target
    drift = ""
    if version.drift_at is not None:
        drift = (
            f"Drift: on {version.drift_at:%Y-%m-%d} audits showed an accepted error above the target, "
            "so older labels no longer set the threshold. "
        )
    if target is None or version.threshold is not None:
        return (drift + _unlearned(calibration)).strip() or None
    nothing = f"{drift}Nothing is accepted at max_error {target:g}: "
    if not labels:
        return (
            f"{nothing}the task has no labels to check its confidence against. {_MORE_LABELS} "
            "To accept rows unchecked, set review.min_confidence in the task."
        )
    if version.fit_owed:
        return f"{nothing}a calibration is being fitted."
    if calibration is None or calibration.labels_needed or calibration.quality is None:
        least = (
            f", and it takes at least {calibration.labels_needed}"
            if calibration and calibration.labels_needed
            else ""
        )
        return (
            f"{nothing}{fair} of the task's {labels} labels are a fair sample (history and audits, given with "
            f"today's options, that the model was not trained on){least}. {_MORE_LABELS}"
        )
    offer = f" They do support max_error {calibration.offered_error:g}." if calibration.offered_error else ""
    return f"{nothing}no threshold keeps that rate on the {calibration.fair_labels} fair labels.{offer} {_MORE_LABELS}"
