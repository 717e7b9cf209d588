"""A reviewer's work: claim a row, answer its open questions, take the answers back."""

from datetime import timedelta

from sqlalchemy import Connection

from razbor.contracts.errors import ConflictError
from razbor.contracts.keys import Reach
from razbor.contracts.result import Answer
from razbor.contracts.review import QueueDepth, Review, SimilarLabel
from razbor.kinds.catalog import answer_type
from razbor.pipeline.learning.task_labels import terms_of
from razbor.pipeline.reviews import cards
from razbor.pipeline.reviews.case import Case, Changes
from razbor.store.catalog import tasks
from razbor.store.database import Database
from razbor.store.reviewing import reviews, similar
from razbor.store.reviewing.reviews import Replaced, StoredReview

_SIMILAR_SHOWN = 3


def claim(
    database: Database, reviewer: str, task: str | None, count: int, span: timedelta, reach: Reach
) -> list[Review]:
    """The next reviews in turn. Those that the reviewer skipped come only when nothing else waits."""
    with database.transaction() as connection:
        task_ids = tasks.ids_within(connection, reach, task)
        claimed = reviews.claim(connection, reviewer, task_ids, count, span, skipped=False)
        claimed = claimed or reviews.claim(connection, reviewer, task_ids, count, span, skipped=True)
        return [cards.present(connection, own, _case(connection, own), first_sight=True) for own in claimed]


def depth(database: Database, task: str | None, reach: Reach) -> QueueDepth:
    with database.transaction() as connection:
        return reviews.depth(connection, tasks.ids_within(connection, reach, task))


def renew(
    database: Database,
    review_id: int,
    token: str,
    reach: Reach,
    span: timedelta,
    supposing: Answer | None = None,
) -> Review:
    """Answers that are only supposed rank the other questions' options, and are not stored."""
    with database.transaction() as connection:
        _check_open(_held(connection, review_id, token, reach))
        review = reviews.hold(connection, review_id, span)
        case = _case(connection, review)
        supposed = case.parse(connection, supposing, case.open_slots) if supposing else {}
        return cards.present(connection, review, case, supposed=supposed)


def similar_labels(
    database: Database, review_id: int, token: str, reach: Reach, question: str | None = None
) -> list[SimilarLabel]:
    """A blind card has none: the model learned from them, so they hint at it."""
    with database.transaction() as connection:
        case = _case(connection, review := _held(connection, review_id, token, reach))
    asked = case.open_slots + [own.slot for own in review.replaced]
    if not asked or cards.hidden_slots(review, case):
        return []
    learner = case.version.learners[asked[0] if question is None else case.slot_named(question)]
    answer = answer_type(learner.question)
    if not (shared := answer.choices(None)):
        return []
    # The review's lock is gone by now, so an answer does not wait for the search.
    with database.transaction() as connection:
        found = similar.labels_like(connection, learner.question_id, case.job_id, case.row.position)
        renamed = terms_of(connection, case.version, learner).renamed
    return [
        SimilarLabel(text=text, question=learner.name, answer=key, words=choices[key])
        for text, options, given in found
        if (key := renamed.get(given, given)) in (choices := answer.choices(options) if options else shared)
    ][:_SIMILAR_SHOWN]


def release(database: Database, review_id: int, token: str, reach: Reach, *, skip: bool) -> None:
    with database.transaction() as connection:
        _check_open(_held(connection, review_id, token, reach))
        reviews.release(connection, review_id, skip=skip)


def answer(database: Database, review_id: int, token: str, reach: Reach, given: Answer) -> Answer:
    """Record the answers and return them as recorded. Sending the same ones again changes nothing.

    In a form, the review stays its holder's until every open question is answered.
    """
    with database.transaction() as connection:
        review = _held(connection, review_id, token, reach)
        case = _case(connection, review)
        keys = case.parse(connection, given, case.open_slots or [own.slot for own in review.replaced])
        if new := {slot: key for slot, key in keys.items() if key != case.decisions[slot].answer}:
            _check_open(review)
            replaced = [
                Replaced(slot, case.decisions[slot].state, case.decisions[slot].answer) for slot in new
            ]
            closed = new.keys() >= set(case.open_slots)
            reviews.note_answers(connection, review.id, review.replaced + replaced, closed=closed)
            changes = Changes(connection, case, review.holder)
            for slot, key in new.items():
                changes.settle(slot, key, "answer" if slot in case.open_slots else "correct")
            changes.publish()
        return case.shown(keys)


def undo(database: Database, review_id: int, token: str, reach: Reach, span: timedelta) -> Review:
    """Take back all that was answered under this claim. The review is the same person's again."""
    with database.transaction() as connection:
        review = _held(connection, review_id, token, reach)
        if review.replaced:
            reviews.note_answers(connection, review.id, [], closed=False)
            changes = Changes(connection, _case(connection, review), review.holder)
            changes.undo(review.replaced)
            changes.publish()
        return cards.present(connection, reviews.hold(connection, review.id, span), _case(connection, review))


def _case(connection: Connection, review: StoredReview) -> Case:
    return Case.load(connection, review.version_id, review.job_id, review.position)


def _held(connection: Connection, review_id: int, token: str, reach: Reach) -> StoredReview:
    """A lapsed lease still counts until someone else claims the review: no need to waste the answer."""
    review = reviews.lock(connection, review_id, reach)
    if review.token is None or str(review.token) != token:
        raise ConflictError(
            f"Review {review_id} is no longer yours: it was released, claimed by someone else or settled "
            "meanwhile. Claim the next one."
        )
    return review


def _check_open(review: StoredReview) -> None:
    if review.closed_at is not None:
        raise ConflictError(f"Review {review.id} is already answered. Undo the answer to change it.")
