"""What people do with rows: claim, answer, undo; and correct a row that was already decided."""

import random
from datetime import timedelta

from sqlalchemy import Connection

from razbor.contracts.errors import ConflictError, InputError, NotFoundError
from razbor.contracts.labels import Correction
from razbor.contracts.result import Answer, Event, EventType, Reason
from razbor.contracts.review import QueueDepth, Review, SimilarLabel
from razbor.deciding.promise.schedule import blind_share
from razbor.files.layout import is_outcome, is_output
from razbor.kinds import kind_of
from razbor.labels.facts import fact_about
from razbor.pipeline.jobs.feed import history as events_of
from razbor.store import notices
from razbor.store.catalog import tasks
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.learning import labels
from razbor.store.ledger import decisions as results
from razbor.store.ledger import feed, jobs
from razbor.store.ledger.decisions import StoredResult
from razbor.store.ledger.jobs import StoredJob
from razbor.store.reviewing import reviews, similar
from razbor.store.reviewing.reviews import NewReview, StoredReview

_SIMILAR_SHOWN = 3


def claim(database: Database, reviewer: str, task: str | None, count: int, span: timedelta) -> list[Review]:
    """The next reviews in turn. Those that the reviewer skipped come only when nothing else waits."""
    with database.transaction() as connection:
        task_id = _task_id(connection, task)
        claimed = reviews.claim(connection, reviewer, task_id, count, span, skipped=False)
        claimed = claimed or reviews.claim(connection, reviewer, task_id, count, span, skipped=True)
        return [_presented(connection, _blind_if_needed(connection, review)) for review in claimed]


def _blind_if_needed(connection: Connection, review: StoredReview) -> StoredReview:
    """A pool's reviews are blind until it has as many answers as a threshold could need."""
    if review.lot is None or review.chance != 1 or review.suggested:
        return review
    version = tasks.version(connection, review.version_id)
    share = blind_share(version.pools_fitted.get(review.pool or "", 0), version.task.review.target or 1)
    return (
        review if share == 1 else reviews.set_chance(connection, review.id, share * (random.random() < share))
    )


def depth(database: Database, task: str | None) -> QueueDepth:
    with database.transaction() as connection:
        return reviews.depth(connection, _task_id(connection, task))


def renew(database: Database, review_id: int, token: str, span: timedelta) -> Review:
    with database.transaction() as connection:
        _open(_held(connection, review_id, token))
        return _presented(connection, reviews.hold(connection, review_id, span))


def similar_labels(database: Database, review_id: int, token: str) -> list[SimilarLabel]:
    """None for a blind review: the model learned from these labels, so they hint at its choice."""
    with database.transaction() as connection:
        review = _held(connection, review_id, token)
        version = tasks.version(connection, review.version_id)
    kind = kind_of(version.task)
    if review.blind or not kind.outcomes(None):
        return []
    # The review's lock is gone by now, so an answer does not wait for the search.
    with database.transaction() as connection:
        found = similar.labels_like(connection, version.task_id, review.job_id, review.position)
    return [
        SimilarLabel(text=text, answer=key, words=kind.options(options).get(key))
        for text, options, key in found
        if key in kind.outcomes(options)
    ][:_SIMILAR_SHOWN]


def release(database: Database, review_id: int, token: str, *, skip: bool) -> None:
    with database.transaction() as connection:
        _open(_held(connection, review_id, token))
        reviews.release(connection, review_id, skip=skip)


def answer(database: Database, review_id: int, token: str, given: Answer) -> Answer:
    """Record the answer and return it as recorded. Sending the same answer again changes nothing."""
    with database.transaction() as connection:
        review = _held(connection, review_id, token)
        version = tasks.version(connection, review.version_id)
        row = results.one(connection, review.job_id, review.position)
        key = _key(connection, version, row, given)
        if review.closed_at is None or row.answer != key:
            _open(review)
            reviews.close(connection, review.id)
            job = jobs.by_id(connection, review.job_id)
            _settle(
                connection, version, job, row.position, key, review.reason, "reviewed", review.holder, review
            )
        return kind_of(version.task).shown(key) or key


def undo(database: Database, review_id: int, token: str, span: timedelta) -> Review:
    """Take an answer back. The review is the same person's again."""
    with database.transaction() as connection:
        review = _held(connection, review_id, token)
        held = reviews.hold(connection, review.id, span)
        if review.closed_at is not None:
            version = tasks.version(connection, review.version_id)
            job = jobs.by_id(connection, review.job_id)
            _settle(connection, version, job, review.position, None, review.reason, "undone", review.holder)
        return _presented(connection, held)


def correct(database: Database, correction: Correction, by: str) -> Event:
    """Give a decided row another answer, or send it back for review. Returns the row's latest event."""
    with database.transaction() as connection:
        job_id, position = _locate(connection, correction)
        job = jobs.by_id(connection, job_id, lock=True)
        version = tasks.version(connection, job.version_id)
        row = results.one(connection, job_id, position)
        if row.status == "queued":
            raise ConflictError(f"Row {correction.id!r} has no result yet. Correct it when it has one.")
        key = None if correction.answer is None else _key(connection, version, row, correction.answer)
        if row.status != ("review" if key is None else "reviewed") or row.answer != key:
            reviews.withdraw(connection, job_id, [position])
            if key is None:
                # Somebody is waiting for this one, whichever lane it came by.
                reviews.open_all(
                    connection, job_id, "interactive", version, [NewReview(position, Reason.RETURNED)]
                )
            reason = Reason.RETURNED if key is None else row.reason if row.status != "failed" else None
            _settle(connection, version, job, position, key, reason, "corrected" if key else "review", by)
        return events_of(connection, job_id, position)[-1]


def history(database: Database, row: Correction) -> list[Event]:
    with database.transaction() as connection:
        return events_of(connection, *_locate(connection, row))


def _settle(
    connection: Connection,
    version: Version,
    job: StoredJob,
    position: int,
    key: str | None,
    reason: str | None,
    event_type: EventType,
    by: str | None,
    review: StoredReview | None = None,
) -> None:
    """Set or clear a row's answer, with its fact and its event. An answer with no review is a correction."""
    results.settle(connection, job.id, position, key, reason)
    if key is None:
        labels.remove_for_row(connection, job.id, position)
    elif (row := results.context(connection, job.id, position)).text or row.reading:
        if review is None or review.reason == Reason.RETURNED:
            fact = fact_about(row, key, "correction", blind=False, chance=0)
        else:
            fact = fact_about(row, key, "review", blind=review.blind, chance=review.chance)
            fact = fact._replace(reason=review.reason, pool=review.pool, lot=review.lot)
        fact = fact._replace(
            author=by, dated=job.created_at, version_id=version.id, job_id=job.id, position=position
        )
        labels.add(connection, version.task_id, [fact])
    labels.note_changes(connection, version.task_id)
    notices.send(connection)
    feed.publish(connection, job.id, [position], event_type, by)


def _task_id(connection: Connection, name: str | None) -> int | None:
    return None if name is None else tasks.current(connection, name).task_id


def _held(connection: Connection, review_id: int, token: str) -> StoredReview:
    """A lapsed lease still counts until someone else claims the review: no need to waste the answer."""
    review = reviews.lock(connection, review_id)
    if review.token is None or str(review.token) != token:
        raise ConflictError(
            f"Review {review_id} is no longer yours: it was released, claimed by someone else or settled "
            "meanwhile. Claim the next one."
        )
    return review


def _open(review: StoredReview) -> None:
    if review.closed_at is not None:
        raise ConflictError(f"Review {review.id} is already answered. Undo the answer to change it.")


def _key(connection: Connection, version: Version, row: StoredResult, given: Answer) -> str:
    kind = kind_of(version.task)
    key = kind.answer(given, row.options, row.answer or row.choice)
    if key is None or kind.unknown(connection, version.task_id, [key]):
        raise InputError(f"{str(given)[:80]!r} is not one of the answers. {kind.how_to_answer(row.options)}")
    return key


def _locate(connection: Connection, wanted: Correction) -> tuple[int, int]:
    found = results.find(
        connection, wanted.id, _task_id(connection, wanted.task), wanted.job, wanted.position
    )
    if not found:
        raise NotFoundError(f"There is no row with the id {wanted.id!r}.")
    if len(found) > 1:
        places = "; ".join(f"job {job}, position {position}" for job, position in found)
        raise ConflictError(
            f"Several rows have the id {wanted.id!r}: {places}. Name the job, and the position."
        )
    return found[0]


def _presented(connection: Connection, review: StoredReview) -> Review:
    version = tasks.version(connection, review.version_id)
    kind = kind_of(version.task)
    row = results.context(connection, review.job_id, review.position)
    result = results.one(connection, review.job_id, review.position)
    blind, columns = review.blind, kind.columns(result.cells)
    if blind and is_output(columns):
        # The row comes from an earlier run's output, which holds the model's opinion.
        columns = {name: cell for name, cell in columns.items() if not is_outcome(name)}
    passage = review.passage and row.text[slice(*review.passage)]
    shown_already = (row.text, result.external_id, row.question)
    return Review.model_validate(
        {
            "id": review.id,
            "token": str(review.token),
            "expires_at": review.lease_until,
            "task": version.task.name,
            "type": version.task.type,
            "job": review.job_id,
            "position": review.position,
            "row_id": result.external_id,
            "text": row.text,
            "question": kind.question(row.question),
            "columns": {name: cell for name, cell in columns.items() if cell not in shown_already},
            "reason": review.reason,
            "blind": blind,
            "passage": None if passage == row.text.strip() else passage,
            "choice": None if blind else kind.shown(result.choice),
            "confidence": None if blind else result.confidence,
            **kind.offer(connection, version.task_id, result, blind=blind),
        }
    )
