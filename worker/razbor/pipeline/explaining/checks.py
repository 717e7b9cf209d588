"""A decision's confidence against the threshold that held when it was made, and what came of it in plain words."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from sqlalchemy import Connection

from razbor.contracts.explanation import Check
from razbor.contracts.report import Summary
from razbor.contracts.result import Event, Reason
from razbor.contracts.tree import Tree
from razbor.kinds.branching import plain_levels
from razbor.kinds.catalog import answer_type
from razbor.labels import pools
from razbor.pipeline.reviews.case import Case
from razbor.pipeline.working.decide import floor_of
from razbor.store.catalog.tasks import Learner
from razbor.store.learning import calibrations, thresholds
from razbor.store.learning.thresholds import Thresholds
from razbor.store.ledger import jobs, runs
from razbor.store.ledger.decisions import Decision

_TOUCHED = "a change of the options may touch it"
_CAUSES: dict[str, str] = {
    Reason.URGENT: "it may be an emergency, and a person sees those whatever the confidence",
    Reason.TRUNCATED: "the text is too long for the model to read to its end",
    Reason.UNCALIBRATED: "the labels gave no threshold for it yet",
    Reason.AUDIT: "it was drawn at random for an audit, whatever its confidence",
    Reason.UNFAMILIAR: "it is like none of the labelled texts, so its confidence cannot be trusted",
    Reason.UNCONFIRMED: "rows like it wait until blind answers to some of them confirm a threshold",
    Reason.RECALLED: "it had been accepted, and then audits found too many errors among such rows",
    Reason.RETURNED: "somebody sent it back",
    Reason.AMBIGUOUS: "several entries fit about equally",
    Reason.NO_LOGPROBS: "the response has no log-probabilities to judge it by",
    Reason.CUT_OFF: "the response was cut off",
    Reason.NOT_JSON: "no values could be read from the response",
    Reason.MISSING_FIELD: "the response lacks a field",
}


@dataclass(frozen=True)
class Checked:
    learner: Learner
    decision: Decision
    summary: Summary
    """Of the calibration that decided."""
    pool: str | None
    threshold: float | None
    titles: Mapping[str, str | None]
    of_changes: Sequence[float]
    """The thresholds for rows that a change of options may touch. A decision does not say whether it is one."""

    @classmethod
    def of(cls, connection: Connection, case: Case, slot: int, events: Sequence[Event]) -> Self:
        learner, decision = case.version.learners[slot], case.decisions[slot]
        known, summary, pool = thresholds.of_learner(connection, learner), Summary(method=""), None
        then = replace(learner, threshold=None, pool_thresholds={})
        if (own := known.get(decision.calibration or 0)) is not None:
            summary = calibrations.listing(connection, learner, own.calibration)[0]
            then = replace(learner, threshold=own.threshold, pool_thresholds=own.of_pools)
            pool = _pool(connection, case, learner, list(known.values()), own, events)
        # Only what waits for a threshold has a lot.
        waits = decision.lot is not None and decision.reason != Reason.RECALLED
        by_budget = learner.question.review.budget is not None
        threshold = None if waits or by_budget or decision.confidence is None else floor_of(then, pool)
        titles = answer_type(learner.question).choices(case.row.options)
        of_changes = [value for name, value in then.pool_thresholds.items() if pools.is_of_change(name)]
        return cls(learner, decision, summary, None if waits else pool, threshold, titles, of_changes)

    def checks(self) -> list[Check]:
        decision, question = self.decision, self.learner.question
        if decision.confidence is None:
            return []
        if question.tree is None or question.levels == 1:
            key = decision.choice if self.titles else None
            return [self._check(None, key, decision.confidence, self.threshold)]
        floors = {own.level: own.threshold for own in plain_levels(question) or self.summary.levels}
        return [
            self._check(level, key, share, self.threshold if level == question.depth else floors.get(level))
            for level, (key, share) in enumerate(self._likeliest(question.tree), start=1)
        ]

    def _likeliest(self, tree: Tree) -> list[tuple[str, float]]:
        """By level. Only the leading probabilities are stored, so their sums may fall a little short."""
        decision, depth, found = self.decision, self.learner.question.depth, []
        for level in range(1, tree.height + 1):
            sums: defaultdict[str, float] = defaultdict(float)
            for key, share in zip(decision.keys or (), decision.probabilities or (), strict=True):
                sums[tree.at_level(key, level)] += share or 0
            key = max(sums, key=sums.__getitem__, default=tree.at_level(decision.choice or "", level))
            exact = decision.confidence_at_depth if level == depth else None
            found.append((key, min(exact or sums[key], 1)))
        return found

    def _check(self, level: int | None, key: str | None, confidence: float, threshold: float | None) -> Check:
        return Check(
            level=level,
            answer=key,
            title=self.titles.get(key or ""),
            confidence=round(confidence, 6),
            threshold=threshold,
            cleared=threshold is not None and round(confidence, 6) >= round(threshold, 6),
            decides=level in (None, self.learner.question.depth),
        )

    def why(self, check: Check | None, events: Sequence[Event]) -> str:
        decision = self.decision
        if decision.state == "queued":
            return "It waits for a worker."
        if decision.state in ("failed", "cancelled"):
            return f"It failed: {decision.reason}." if decision.reason else "It was cancelled."
        if decision.reason is not None:
            cause = _CAUSES.get(decision.reason) or self._shortfall(decision.reason, check)
            if decision.reason == Reason.UNCONFIRMED and pools.is_of_change(decision.pool):
                cause = f"{_TOUCHED}, and {cause}"
            said = f"It went to review because {cause}."
        elif check is None:
            said = "The model gave no opinion of it."
        elif self.learner.question.review.budget is not None:
            said = (
                "It was accepted because it is not among the riskiest rows, which the budget sends to review."
            )
        else:
            said = f"It was accepted because {_against(check)}."
        if decision.state == "reviewed" and events:
            did = "corrected" if events[-1].type == "corrected" else "answered"
            said += f" Then {events[-1].by or 'a person'} {did} it."
        return said

    def _shortfall(self, reason: str, check: Check | None) -> str:
        if reason != Reason.LOW_CONFIDENCE or check is None:
            return f"of this: {reason}"
        if self.learner.question.review.budget is not None:
            return "it is among the riskiest rows, which the budget sends to review"
        if not check.cleared:
            return _against(check)
        category = answer_type(self.learner.question).category(check.answer or self.decision.choice or "")
        if category in self.summary.unreliable:
            return f"the answer {category!r} has been wrong too often to be accepted at any confidence"
        if higher := [own for own in self.of_changes if own > check.confidence]:
            return f"{_TOUCHED}, and such a row needs a confidence of {min(higher):.3f}"
        needed = self.summary.threshold_without_clues
        return "a column that helps to decide it is empty or has a new value, and such a row " + (
            "is never accepted" if needed is None else f"needs a confidence of {needed:.3f}"
        )


def _against(check: Check) -> str:
    own = f"its confidence{f' at level {check.level}' if check.level else ''}, {check.confidence:.3f},"
    if check.threshold is None:
        return f"{own} was tested against a threshold that is no longer stored"
    return f"{own} {'clears' if check.cleared else 'is under'} the threshold of {check.threshold:.3f}"


def _pool(
    connection: Connection,
    case: Case,
    learner: Learner,
    known: Sequence[Thresholds],
    own: Thresholds,
    events: Sequence[Event],
) -> str | None:
    """The pool that it was in when `own` decided it. A decision forgets that, so its way is followed again."""
    run = runs.of_job(connection, case.job_id).get(learner.slot)
    pool = of_run = None if run is None else pools.of_run(run)
    waited = [event for event in events if event.type == "review" and event.reason != Reason.RETURNED]
    if waited and waited[-1].at < own.created_at:
        event = waited[-1]
        first = max((step.calibration for step in known if step.created_at <= event.at), default=None)
        if event.reason in pools.REJECTED:
            pool = pools.rejected_by(first)
        elif event.reason == Reason.RECALLED:
            pool = pools.recalled_by(first)
        elif event.reason == Reason.UNCONFIRMED:
            pool = of_run or next(filter(pools.is_of_change, own.of_pools), None)
        else:
            pool = of_run or pools.of_lane(jobs.by_id(connection, case.job_id).lane)
        for step in known:
            if event.at < step.created_at < own.created_at and pool in step.of_pools:
                pool = pools.rejected_by(step.calibration)
    return next((name for name in (pool, of_run) if name in own.of_pools), None)
