"""What `status` and the report say about tasks and about the whole installation."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection

from razbor.contracts.keys import EVERYTHING, Reach
from razbor.contracts.language import Translator
from razbor.contracts.overview import Overview, TaskStatus, WorkerStatus
from razbor.contracts.report import Report
from razbor.contracts.result import Reason
from razbor.contracts.review import QueueDepth
from razbor.pipeline.jobs.following import status_of
from razbor.pipeline.learning.oversight import audits_of, untested_rows
from razbor.pipeline.learning.task_labels import count_labels
from razbor.pipeline.status.advice import Situation, advice, by_question
from razbor.store.catalog import tasks
from razbor.store.catalog.tasks import Learner, Version
from razbor.store.database import Database
from razbor.store.learning import calibrations, fits
from razbor.store.ledger import decisions, jobs, rejections
from razbor.store.reviewing import reviews
from razbor.store.service import workers

_SHOWN = 20
_RECENT_ROWS = 2_000


def overview(database: Database, reach: Reach) -> Overview:
    with database.transaction() as connection:
        return Overview(
            jobs=[status_of(connection, job) for job in jobs.latest(connection, _SHOWN, reach)],
            tasks=[_report(connection, version).task for version in tasks.all_current(connection, reach)],
            reviews=reviews.depth(connection, tasks.ids_within(connection, reach)),
            workers=workers.alive(connection),
            rejected_messages=rejections.latest(connection, _SHOWN) if reach == EVERYTHING else [],
        )


def live_workers(database: Database) -> list[WorkerStatus]:
    with database.transaction() as connection:
        return workers.alive(connection)


def report(database: Database, version_id: int) -> Report:
    with database.transaction() as connection:
        return _report(connection, tasks.version(connection, version_id))


def _report(connection: Connection, version: Version) -> Report:
    recent = decisions.recent(connection, version.id, _RECENT_ROWS * len(version.learners))
    depth, in_use = reviews.depth(connection, [version.task_id]), fits.in_use(connection, version.task_id)
    reports = [_of_question(connection, version, own, in_use, recent, depth) for own in version.learners]
    if not version.task.is_form:
        return reports[0]
    return Report(
        task=_of_form(version, [own.task for own in reports], recent),
        options=None,
        calibration=None,
        questions=dict(zip(version.task.asked, reports, strict=True)),
    )


def _of_question(
    connection: Connection,
    version: Version,
    learner: Learner,
    in_use: Sequence[Version],
    recent: Sequence[Any],
    depth: QueueDepth,
) -> Report:
    calibration, counts = calibrations.active(connection, learner), count_labels(connection, version, learner)
    same = [(other, own) for other in in_use if (own := other.learner_of(learner.question_id))]
    untested, audited = untested_rows(connection, same), audits_of(connection, learner)
    fault = calibrations.recent_fault(connection, version)
    now = Situation(version, learner, calibration, counts, untested, fault, audited.oldest_waiting)
    status = TaskStatus(
        name=version.task.name,
        question=learner.name,
        version=version.number,
        model=str(version.model),
        labels=counts.labels,
        fair_labels=counts.fair,
        calibration=learner.calibration,
        threshold=learner.threshold,
        max_error=learner.question.review.target,
        fitting=version.fit_owed,
        **_recent_shares([own for own in recent if own.slot == learner.slot]),
        audits=len(audited.wrong),
        audit_errors=sum(audited.wrong),
        drift_at=learner.drift_at,
        unconfirmed=untested.rows[Reason.UNCONFIRMED],
        recalled=untested.rows[Reason.RECALLED],
        answers_needed=untested.answers_needed,
        reviews=depth,
        advice=advice(Translator("en"), now),
        russian_advice=advice(Translator("ru"), now),
    )
    return Report(task=status, options=learner.question.shared_options, calibration=calibration)


def _of_form(version: Version, questions: Sequence[TaskStatus], recent: Sequence[Any]) -> TaskStatus:
    def values(name: str) -> list[Any]:
        return [value for own in questions if (value := getattr(own, name)) is not None]

    greatest = ("labels", "fair_labels", "calibration", "max_error", "drift_at", "answers_needed")
    return questions[0].model_copy(
        update={
            **{name: max(values(name), default=None) for name in greatest},
            **{name: sum(values(name)) for name in ("audits", "audit_errors", "unconfirmed", "recalled")},
            **{
                name: by_question({own.question: getattr(own, name) for own in questions})
                for name in ("advice", "russian_advice")
            },
            **_recent_shares(recent),
            "question": None,
            "threshold": None,
            "questions": dict(zip(version.task.asked, questions, strict=True)),
        }
    )


def _recent_shares(recent: Sequence[Any]) -> dict[str, Any]:
    rows = {(own.job_id, own.position) for own in recent}
    needed_somebody = {(own.job_id, own.position) for own in recent if own.state != "accepted"}
    return {
        "recent_rows": len(rows),
        "decided_alone": 1 - len(needed_somebody) / len(rows) if rows else None,
        "filled": sum(own.state == "accepted" for own in recent) / len(recent) if recent else None,
    }
