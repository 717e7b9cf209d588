"""A row by its producer's id: what has happened to it, and correcting what was decided."""

from sqlalchemy import Connection

from razbor.contracts.errors import ConflictError, NotFoundError
from razbor.contracts.keys import Reach
from razbor.contracts.labels import Correction, RowName
from razbor.contracts.result import Event
from razbor.pipeline.jobs import feed
from razbor.pipeline.reviews.case import Case, Changes
from razbor.store.catalog import tasks
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.ledger import jobs, rows
from razbor.store.ledger.feed import comments
from razbor.store.reviewing import reviews


def correct(database: Database, correction: Correction, by: str, reach: Reach) -> Event:
    """Give a decided row other answers, or send it back for review. Returns the latest event of those questions."""
    with database.transaction() as connection:
        job_id, position = locate(connection, correction, reach)
        job = jobs.by_id(connection, job_id, lock=True)
        reviews.lock_rows(connection, job_id, [position])
        # It may have been routed away while this waited for the locks.
        locate(connection, correction.model_copy(update={"job": job_id, "position": position}), reach)
        case = Case.load(connection, job.version_id, job_id, position)
        if correction.question is None:
            meant = _routing_slots(connection, case.version, reach) or list(range(len(case.decisions)))
        else:
            meant = [case.slot_named(correction.question)]
        keys = (
            dict.fromkeys(meant)
            if correction.answer is None
            else case.parse(connection, correction.answer, meant)
        )
        if any(case.decisions[slot].state == "queued" for slot in keys):
            raise ConflictError(f"Row {correction.id!r} has no result yet. Correct it when it has one.")

        changes, changed = Changes(connection, case, by, correction.comment), False
        for slot, key in keys.items():
            decision = case.decisions[slot]
            if (decision.state, decision.answer) != ("review" if key is None else "reviewed", key):
                changed = True
                if key is None:
                    changes.send_back(slot)
                else:
                    changes.settle(slot, key, "correct")
        if changed:
            reviews.follow(connection, job_id, case.version, [position])
            changes.publish()
        elif correction.comment and correction.comment not in comments(
            connection, job_id, position, list(keys)
        ):
            stands = "is in review" if correction.answer is None else "has that answer"
            raise ConflictError(f"Row {correction.id!r} {stands} already, so the comment was not stored.")
        names = {case.version.learners[slot].name for slot in keys}
        return [event for event in feed.history(connection, job_id, position) if event.question in names][-1]


def has_row(database: Database, row: RowName, reach: Reach) -> bool:
    with database.transaction() as connection:
        return bool(_find(connection, row, reach))


def history(database: Database, row: RowName, reach: Reach) -> list[Event]:
    with database.transaction() as connection:
        return feed.history(connection, *locate(connection, row, reach))


def _routing_slots(connection: Connection, version: Version, reach: Reach) -> list[int]:
    """A department disputes that the row is its own, and not the rest of the form."""
    names = {route.question for route in reach.routes}
    versions = tasks.versions(connection, version.task.name) if names else ()
    routing = {own.question_id for other in versions for own in other.learners if own.name in names}
    return [learner.slot for learner in version.learners if learner.question_id in routing]


def _find(connection: Connection, wanted: RowName, reach: Reach) -> list[tuple[int, int]]:
    task_id = None if wanted.task is None else tasks.current(connection, wanted.task, reach).task_id
    return rows.find(connection, reach, wanted.id, task_id, wanted.job, wanted.position)


def locate(connection: Connection, wanted: RowName, reach: Reach) -> tuple[int, int]:
    if not (found := _find(connection, wanted, reach)):
        raise NotFoundError(f"There is no row with the id {wanted.id!r}.")
    if len(found) > 1:
        places = "; ".join(f"job {job}, position {position}" for job, position in found)
        raise ConflictError(
            f"Several rows have the id {wanted.id!r}: {places}. Name the job, and the position."
        )
    return found[0]
