"""From verdicts to results and reviews, by the task's policy. Nothing here touches the database."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from razbor.contracts.result import Reason
from razbor.contracts.row import Context
from razbor.contracts.task import ReviewPolicy
from razbor.deciding.promise.threshold import within_budget
from razbor.deciding.urgency.watch import watch_for
from razbor.kinds import kind_of
from razbor.kinds.judge import Verdict
from razbor.kinds.kind import Kind
from razbor.labels import pools
from razbor.store.catalog.tasks import Version
from razbor.store.ledger.jobs import StoredJob
from razbor.store.ledger.pending import DueRow
from razbor.store.reviewing.reviews import NewReview

# A threshold has sorted such a row once, so it is no random sample of the flow any more.
_SORTED = (*pools.REJECTED, Reason.RECALLED)


@dataclass(frozen=True)
class Rules:
    """All that a decision depends on, beside the row and its verdict."""

    version: Version
    run: int | None
    least_familiarity: float | None
    unreliable: Collection[str]
    audit_share: float
    recent_confidences: Sequence[float]


@dataclass(frozen=True, slots=True)
class Decision:
    result: dict[str, Any]
    review: NewReview | None = None


def failure(position: int, reason: str) -> Decision:
    return Decision({"position": position, "status": "failed", "reason": reason, "tokens": 0})


def mark_watched(policy: ReviewPolicy, rows: Sequence[Context], verdicts: Sequence[Verdict]) -> None:
    if policy.watch:
        for row, verdict in zip(rows, verdicts, strict=True):
            if passage := watch_for(policy.watch).find(row.text):
                verdict.raise_alarm(1, passage)


def decide(
    job: StoredJob, rules: Rules, rows: Sequence[DueRow], verdicts: Sequence[Verdict]
) -> list[Decision]:
    """A row that is decided again, and stays as it was, has no decision."""
    policy, random = rules.version.task.review, np.random.default_rng()
    mark_watched(policy, rows, verdicts)
    # Nothing of a row has a say in its lot, so the rows that it draws are a fair sample.
    lots = random.random(len(rows)).tolist()
    afforded = [True] * len(rows)
    if policy.budget is not None:
        confidence = np.array([verdict.confidence for verdict in verdicts])
        afforded = within_budget(
            confidence, np.array(rules.recent_confidences), policy.budget, random
        ).tolist()

    decisions, kind = [], kind_of(rules.version.task)
    for row, verdict, lot, within in zip(rows, verdicts, lots, afforded, strict=True):
        if verdict.error is not None:
            decisions.append(failure(row.position, verdict.error))
            continue
        pool = _pool(rules, row)
        floor = _floor(rules.version, pool)
        doubt = _doubt(rules, kind, verdict, floor if within else None)
        review: NewReview | None
        if row.status == "accepted":
            if not (doubt or verdict.urgency) and verdict.choice == row.choice:
                continue
            recalled = pools.recalled_by(rules.version.calibration)
            review = NewReview(row.position, Reason.RECALLED, chance=1, pool=recalled, lot=lot)
        elif floor is not None:
            review = _with_threshold(rules, row, verdict, doubt, lot)
        elif row.reason in _SORTED:
            continue
        else:
            review = _with_no_threshold(job, rules, row, verdict, pool, lot)
        decisions.append(_decision(rules.version, row, verdict, review))
    return decisions


def _pool(rules: Rules, row: DueRow) -> str | None:
    """The pool whose own threshold the row needs, if the task's does not speak for it."""
    if rules.run is None or row.reason in _SORTED:
        return row.pool
    return pools.of_run(rules.run)


def _floor(version: Version, pool: str | None) -> float | None:
    """The confidence that the row needs. None if no threshold holds for it."""
    policy = version.task.review
    if policy.target is None:
        return policy.min_confidence or 0
    if pool is None:
        return version.threshold
    return max(version.releases[pool], version.threshold or 0) if pool in version.releases else None


def _doubt(rules: Rules, kind: Kind, verdict: Verdict, floor: float | None) -> Reason | None:
    if rules.least_familiarity is not None and verdict.familiarity < rules.least_familiarity:
        return Reason.UNFAMILIAR
    if floor is None or verdict.confidence < floor or kind.category(verdict.choice) in rules.unreliable:
        return Reason.LOW_CONFIDENCE
    return None


def _with_threshold(
    rules: Rules, row: DueRow, verdict: Verdict, doubt: Reason | None, lot: float
) -> NewReview | None:
    """An audit reads the same whether or not the row would have been accepted."""
    chance = rules.audit_share if lot < rules.audit_share and row.reason not in _SORTED else 0
    if verdict.urgency or verdict.held:
        return NewReview(row.position, verdict.held or Reason.URGENT, chance)
    reason = Reason.AUDIT if chance else doubt
    rejected = doubt is not None and rules.version.task.review.target is not None
    pool = pools.rejected_by(rules.version.calibration) if rejected else None
    return None if reason is None else NewReview(row.position, reason, chance, pool, cleared=doubt is None)


def _with_no_threshold(
    job: StoredJob, rules: Rules, row: DueRow, verdict: Verdict, pool: str | None, lot: float
) -> NewReview:
    if verdict.held:
        return NewReview(row.position, verdict.held, rules.audit_share if lot < rules.audit_share else 0)
    unconfirmed = rules.run is not None and rules.version.threshold is not None
    reason = Reason.UNCONFIRMED if unconfirmed else Reason.UNCALIBRATED
    return NewReview(row.position, reason, chance=1, pool=pool or pools.of_lane(job.lane), lot=lot)


def _decision(version: Version, row: DueRow, verdict: Verdict, review: NewReview | None) -> Decision:
    if review is not None and verdict.urgency:
        if review.reason == Reason.RECALLED:
            review = NewReview(row.position, Reason.URGENT)
        review.reason, review.urgency, review.passage = Reason.URGENT, verdict.urgency, verdict.passage
    result = {
        "position": row.position,
        "status": "accepted" if review is None else "review",
        "choice": verdict.choice,
        "confidence": verdict.confidence,
        "keys": verdict.keys,
        "probabilities": verdict.probabilities,
        "scores": verdict.scores,
        "score": verdict.score,
        "reason": review and review.reason,
        "answer": verdict.choice if review is None else None,
        "calibration": version.calibration,
        "path": verdict.path,
        "tokens": verdict.tokens,
    }
    return Decision(result, review)
