"""A claimed row as its reviewer sees it."""

import random
from collections.abc import Mapping

from sqlalchemy import Connection

from razbor.contracts.result import Reason
from razbor.contracts.review import Review, ReviewQuestion
from razbor.contracts.row import text_with_clues
from razbor.contracts.tree import Tree
from razbor.deciding.promise.schedule import blind_share
from razbor.files.layout import is_outcome, is_output
from razbor.kinds.catalog import answer_type, reader_of
from razbor.pipeline.reviews.case import Case
from razbor.store.ledger import decisions, feed
from razbor.store.ledger.decisions import Decision
from razbor.store.reviewing.reviews import StoredReview


def hidden_slots(review: StoredReview, case: Case) -> set[int]:
    """The blind questions, and those whose choice would hint at them, as a theme does at its category.

    One that was answered under this claim stays blind, since an undo asks it again.
    """
    answered = [case.decisions[own.slot]._replace(state=own.state) for own in review.replaced]
    blind = {own.slot for own in (*case.decisions, *answered) if own.blind}
    hinting = {own.slot for own in case.version.learners if not blind.isdisjoint(own.related)}
    return blind.union(hinting, *(case.version.learners[slot].related for slot in blind))


def present(
    connection: Connection,
    review: StoredReview,
    case: Case,
    *,
    first_sight: bool = False,
    supposed: Mapping[int, str] | None = None,
) -> Review:
    if first_sight:
        _draw_blind(connection, case)
    row, task, hidden = case.row, case.version.task, hidden_slots(review, case)
    given = {own.slot: own.answer for own in case.decisions if own.state == "reviewed" and own.answer}
    questions = [
        _question(connection, case, own, hidden, given | dict(supposed or {})) for own in case.decisions
    ]
    first = min((case.decisions[slot] for slot in case.open_slots), key=lambda own: own.rank or 0)
    columns = reader_of(task).for_people(row.cells)
    if hidden and is_output(columns):
        # The row comes from an earlier run's output, which holds the model's opinion.
        columns = {name: cell for name, cell in columns.items() if not is_outcome(name)}
    passage = first.passage and text_with_clues(row, task.clue_columns)[slice(*first.passage)]
    returned = [slot for slot in case.open_slots if case.decisions[slot].reason == Reason.RETURNED]
    shown_already = (row.text, row.external_id, row.question)
    asked = dict(questions[0])
    if task.is_form:
        asked = dict.fromkeys(("question", "choice", "confidence", "answer")) | {
            "type": "form",
            "status": "review",
            "reason": first.reason,
            "blind": bool(hidden),
            "questions": dict(zip(task.asked, questions, strict=True)),
        }
    return Review(
        id=review.id,
        token=str(review.token),
        expires_at=review.lease_until,
        task=task.name,
        version_id=case.version.id,
        job=review.job_id,
        position=review.position,
        row_id=row.external_id,
        text=row.text,
        columns={name: cell for name, cell in columns.items() if cell not in shown_already},
        passage=None if passage == row.text.strip() else passage,
        comment="\n".join(feed.comments(connection, review.job_id, review.position, returned)) or None,
        **asked,
    )


def _draw_blind(connection: Connection, case: Case) -> None:
    """A pool's decisions are blind until it has as many answers as a threshold could need; then only some are."""
    draw = random.random()
    for slot in case.open_slots:
        decision, learner = case.decisions[slot], case.version.learners[slot]
        chance = decision.chance
        if decision.lot is not None and chance == 1 and not decision.suggested:
            share = blind_share(
                learner.pools_fitted.get(decision.pool or "", 0), learner.question.review.target or 1
            )
            chance = share * (draw < share)
        seen = decision._replace(chance=chance, suggested=decision.suggested or chance == 0)
        if seen != decision:
            case.decisions[slot] = seen
            decisions.set_chance(connection, case.job_id, seen)


def _question(
    connection: Connection, case: Case, decision: Decision, hidden: set[int], given: Mapping[int, str]
) -> ReviewQuestion:
    learner, blind = case.version.learners[decision.slot], decision.slot in hidden
    telling = {slot: key for slot, key in given.items() if slot in learner.related}
    answer = answer_type(learner.question)
    if telling and not blind:
        decision = answer.reranked(connection, case.version, decision, telling)
        decision = decision._replace(branch=_standing_branch(learner.question.tree, decision))
    offer = answer.offer(connection, case.version.task_id, decision, case.row.options, blind=blind)
    return ReviewQuestion(
        type=learner.question.type,
        question=learner.question.text or case.row.question,
        status=decision.state,
        reason=decision.reason if decision.state == "review" else None,
        blind=blind,
        options=offer.options,
        branches=offer.branches,
        branch=None if blind else decision.branch,
        depth=learner.question.depth if offer.branches else None,
        fields=offer.fields,
        choice=None if blind else answer.shown(decision.choice),
        confidence=None if blind else decision.confidence,
        # A person's answer is no opinion of the model's.
        answer=None if blind and decision.state != "reviewed" else answer.shown(decision.answer),
    )


def _standing_branch(tree: Tree | None, reranked: Decision) -> str | None:
    """A person's answer may have moved the choice out of the branch. What still holds the choice stands."""
    if tree is None or reranked.branch is None or reranked.choice is None:
        return reranked.branch
    return next(
        (key for key in reversed(tree.path(reranked.branch)) if tree.holds(key, reranked.choice)), None
    )
