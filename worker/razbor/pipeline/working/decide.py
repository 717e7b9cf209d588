"""From verdicts to rulings, by each question's policy. Nothing here touches the database."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from razbor.contracts.job import Lane
from razbor.contracts.report import Level
from razbor.contracts.result import Reason
from razbor.contracts.row import Context, text_with_clues
from razbor.deciding.promise.threshold import within_budget
from razbor.deciding.urgency.watch import watch_for
from razbor.kinds.answer import AnswerType
from razbor.kinds.branching import partial_branch, plain_levels, proposal
from razbor.kinds.catalog import answer_type
from razbor.kinds.judge import Guess, Verdict
from razbor.labels import pools
from razbor.store.catalog.tasks import Learner, Version
from razbor.store.learning.calibrations import Fitted
from razbor.store.ledger.pending import DueDecision, DueRow
from razbor.store.ledger.transitions import Referral, Ruling

# A threshold has sorted such a row once, so it is no random sample of the flow any more.
_SORTED = (*pools.REJECTED, Reason.RECALLED)


@dataclass(frozen=True)
class Rules:
    """All that one question's decision depends on, beside the row and its verdict."""

    learner: Learner
    lane: Lane
    run: int | None
    guards: Fitted
    audit_share: float
    recent_confidences: Sequence[float]


def failures(version: Version, row: DueRow, reason: str) -> list[Ruling]:
    due = ((learner.slot, row.due(learner.slot)) for learner in version.learners)
    return [Ruling(row.position, slot, own.state, "failed", reason) for slot, own in due if own is not None]


def mark_watched(
    version: Version,
    learners: Sequence[Learner],
    rows: Sequence[Context],
    verdicts: Sequence[Sequence[Verdict]],
) -> None:
    """`verdicts` are by learner and row."""
    for watch in {learner.question.review.watch for learner in learners} - {()}:
        watching = [
            own
            for learner, own in zip(learners, verdicts, strict=True)
            if learner.question.review.watch == watch
        ]
        for index, row in enumerate(rows):
            if passage := watch_for(watch).find(text_with_clues(row, version.task.clue_columns)):
                for own in watching:
                    own[index].raise_alarm(1, passage)


def decide(
    version: Version, rules: Sequence[Rules], rows: Sequence[DueRow], verdicts: Sequence[Sequence[Verdict]]
) -> list[Ruling]:
    """`rules` and `verdicts` are by slot. A decision that is made again, and stays as it was, has no ruling."""
    mark_watched(version, version.learners, rows, verdicts)
    # Nothing of a row has a say in its lot, so the rows that it draws are a fair sample. Its questions share the
    # lot, so that their audits fall on the same rows and a person reads fewer of them.
    lots = np.random.default_rng().random(len(rows)).tolist()
    return [
        ruling
        for own, said in zip(rules, verdicts, strict=True)
        for ruling in _rulings(own, rows, said, lots)
    ]


def _rulings(
    rules: Rules, rows: Sequence[DueRow], verdicts: Sequence[Verdict], lots: Sequence[float]
) -> Iterator[Ruling]:
    learner, question = rules.learner, rules.learner.question
    levels = plain_levels(question) or ([] if learner.outdated else rules.guards.levels)
    thresholds, depth = {own.level: own.threshold for own in levels}, question.depth
    guesses = [proposal(verdict, depth, thresholds, rules.guards.unreliable) for verdict in verdicts]
    afforded = [True] * len(rows)
    if (budget := question.review.budget) is not None:
        confidence, recent = np.array([own.confidence for own in guesses]), np.array(rules.recent_confidences)
        afforded = within_budget(confidence, recent, budget, np.random.default_rng()).tolist()

    answer = answer_type(question)
    for row, verdict, guess, lot, within in zip(rows, verdicts, guesses, lots, afforded, strict=True):
        if (due := row.due(learner.slot)) is None:
            continue
        if verdict.error is not None:
            yield Ruling(row.position, learner.slot, due.state, "failed", verdict.error)
            continue
        pool = _pool(rules, due)
        usual, of_change = floor_of(learner, pool), floor_of(learner, verdict.pool) if verdict.pool else 0
        floor = None if usual is None or of_change is None else max(usual, of_change)
        doubt = _doubt(rules, answer, verdict, guess, floor if within else None)
        referral: Referral | None
        if due.state == "accepted":
            if not (doubt or verdict.urgency) and guess.answer == due.answer:
                continue
            referral = Referral(
                Reason.RECALLED, chance=1, pool=pools.recalled_by(learner.calibration), lot=lot
            )
        elif floor is not None:
            referral = _with_threshold(rules, due, verdict, doubt, lot)
        elif due.reason in _SORTED:
            continue
        elif usual is not None:
            referral = _for_change(rules, due, verdict, lot)
        else:
            referral = _with_no_threshold(rules, verdict, pool, lot)
        ruling = _ruling(learner, row.position, due, verdict, referral)
        if verdict.levels:
            ruling.confidence_at_depth = guess.confidence
            ruling.branch = _branch(rules, levels, verdict, None if doubt else guess.answer)
        yield ruling


def _branch(rules: Rules, levels: Sequence[Level], verdict: Verdict, cleared: str | None) -> str | None:
    """The levels above the one that is enough have no thresholds for a run, nor for the rows that a change touches."""
    if verdict.obstacle:
        return None
    if cleared or rules.run is not None or verdict.pool is not None:
        return cleared
    return partial_branch(verdict, rules.learner.question.depth, levels)


def _pool(rules: Rules, due: DueDecision) -> str | None:
    """The pool whose own threshold it needs, if the question's does not speak for it."""
    if rules.run is None or due.reason in _SORTED:
        return due.pool
    return pools.of_run(rules.run)


def floor_of(learner: Learner, pool: str | None) -> float | None:
    """The confidence that it needs. None if no threshold holds for it."""
    policy = learner.question.review
    if policy.target is None:
        return policy.min_confidence or 0
    if pool is None:
        return learner.threshold
    return (
        max(learner.pool_thresholds[pool], learner.threshold or 0)
        if pool in learner.pool_thresholds
        else None
    )


def _doubt(
    rules: Rules, answer: AnswerType, verdict: Verdict, guess: Guess, floor: float | None
) -> Reason | None:
    guards = rules.guards
    if floor is not None and verdict.lacks_clues and rules.learner.question.review.target is not None:
        floor = max(floor, guards.threshold_without_clues or np.inf)
    unsure = floor is None or guess.confidence < floor or answer.category(guess.answer) in guards.unreliable
    # Most unsure rows are less familiar than the accepted ones, so only a stranger among all labels is called one.
    least = (unsure and guards.least_usual_familiarity) or guards.least_familiarity
    if least is not None and verdict.familiarity < least:
        return Reason.UNFAMILIAR
    return Reason.LOW_CONFIDENCE if unsure else None


def _with_threshold(
    rules: Rules, due: DueDecision, verdict: Verdict, doubt: Reason | None, lot: float
) -> Referral | None:
    """An audit reads the same whether or not the row would have been accepted."""
    chance = rules.audit_share if lot < rules.audit_share and due.reason not in _SORTED else 0
    if verdict.urgency or verdict.obstacle:
        return Referral(verdict.obstacle or Reason.URGENT, chance)
    reason = Reason.AUDIT if chance else doubt
    rejected = doubt is not None and rules.learner.question.review.target is not None
    pool = pools.rejected_by(rules.learner.calibration) if rejected else None
    return None if reason is None else Referral(reason, chance, pool, cleared=doubt is None)


def _for_change(rules: Rules, due: DueDecision, verdict: Verdict, lot: float) -> Referral | None:
    """Such rows are audited like any others, or the fair labels would come to lack them."""
    if due.state == "queued" and (verdict.urgency or verdict.obstacle or lot < rules.audit_share):
        return _with_threshold(rules, due, verdict, Reason.LOW_CONFIDENCE, lot)
    return Referral(verdict.obstacle or Reason.UNCONFIRMED, chance=1, pool=verdict.pool, lot=lot)


def _with_no_threshold(rules: Rules, verdict: Verdict, pool: str | None, lot: float) -> Referral:
    if verdict.obstacle:
        return Referral(verdict.obstacle, rules.audit_share if lot < rules.audit_share else 0)
    unconfirmed = rules.run is not None and rules.learner.threshold is not None
    reason = Reason.UNCONFIRMED if unconfirmed else Reason.UNCALIBRATED
    return Referral(reason, chance=1, pool=pool or pools.of_lane(rules.lane), lot=lot)


def _ruling(
    learner: Learner, position: int, due: DueDecision, verdict: Verdict, referral: Referral | None
) -> Ruling:
    if referral is not None and verdict.urgency:
        if referral.reason == Reason.RECALLED:
            referral = Referral(Reason.URGENT)
        referral.reason, referral.urgency, referral.passage = Reason.URGENT, verdict.urgency, verdict.passage
    return Ruling(
        position,
        learner.slot,
        was=due.state,
        state="accepted" if referral is None else "review",
        choice=verdict.choice,
        confidence=verdict.confidence,
        keys=verdict.keys,
        probabilities=verdict.probabilities,
        scores=verdict.scores,
        score=verdict.score,
        calibration=learner.calibration,
        path=verdict.path,
        tokens=verdict.tokens,
        referral=referral,
    )
