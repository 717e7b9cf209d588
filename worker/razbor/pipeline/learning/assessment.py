"""What out-of-fold verdicts say of one question: how sure each was, and whether its answer was right."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from razbor.contracts.question import Question
from razbor.deciding.inputs import Floats, Mask, sample_of
from razbor.deciding.promise import guards
from razbor.deciding.promise.changes import tested_rate
from razbor.deciding.promise.drift import bad_ending
from razbor.deciding.promise.threshold import Threshold, choose_threshold
from razbor.kinds.answer import AnswerType
from razbor.kinds.branching import proposal
from razbor.kinds.catalog import answer_type
from razbor.kinds.judge import Fit
from razbor.labels import pools

# In standard errors: how much less sure the model must be of the labels that stop short, for that to be no chance.
_TELLING = 2.5


@dataclass(frozen=True)
class Assessment:
    """Arrays are by label of the `fit`."""

    question: Question
    answer_type: AnswerType
    fit: Fit
    deeper: Mapping[int, float]
    """The thresholds of a tree's levels below the one that is enough."""
    answers: list[str]
    """What each would get if it were accepted."""
    confidence: Floats
    familiarity: Floats
    wrong: Mask
    fair: Mask
    acceptable: Mask
    """Neither urgent nor with an obstacle. Such rows go to a person whatever the threshold."""
    testable: Mask
    """False where a label stops too high in a tree to say whether the answer is right."""
    held: Mask
    """A change of options touches it, so the question's own threshold does not speak for it."""

    @classmethod
    def of(cls, question: Question, fit: Fit, deeper: Mapping[int, float] | None = None) -> "Assessment":
        kind, depth, deeper = answer_type(question), question.depth, deeper or {}
        proposed = [proposal(verdict, depth, deeper) for verdict in fit.verdicts]
        given = [(label.answer, label.drawn_answer) for label in fit.labels]
        right = [
            all(answer and kind.agrees(guess.answer, answer) for answer in both)
            for guess, both in zip(proposed, given, strict=True)
        ]
        confidence = np.array([guess.confidence for guess in proposed])
        short = np.array([not all(map(kind.is_enough, both)) for both in given], bool)
        held = np.array([verdict.pool is not None for verdict in fit.verdicts], bool)
        # The labels of an option that was split still show the errors of rows that are put outside it.
        tree = question.tree
        split = {tree.path(leaf)[-2] for change in fit.changes for leaf in change.split if tree}
        short &= np.array([label.answer not in split for label in fit.labels], bool)
        testable = ~short | _are_harder(confidence, short)
        return cls(
            question,
            kind,
            fit,
            deeper,
            [guess.answer for guess in proposed],
            confidence,
            np.array([verdict.familiarity for verdict in fit.verdicts]),
            ~np.array(right, bool),
            np.array([label.fair for label in fit.labels], bool) & testable,
            np.array([not verdict.urgency and verdict.obstacle is None for verdict in fit.verdicts], bool),
            testable,
            held,
        )

    def threshold(self, max_error: float) -> Threshold:
        return self._test(self.fair & ~self.held, tested_rate(max_error) if self.fit.changes else max_error)

    def threshold_without_clues(self, max_error: float) -> float | None:
        """The rows that a column settles leave room for errors among the rest. A job may have only the rest."""
        if not self.fit.without_clues:
            return None
        unaided = Assessment.of(
            self.question, replace(self.fit, verdicts=self.fit.without_clues), self.deeper
        )
        return replace(unaided, acceptable=self.acceptable).threshold(max_error).value

    def pool_threshold(self, pool: str, max_error: float) -> float | None:
        """The one that holds among the pool's own labels, if any does."""
        sample = np.array([pool in label.pools for label in self.fit.labels]) & self.testable
        if (change := next((own for own in self.fit.changes if own.pool == pool), None)) is None:
            return self._test(sample if pools.is_of_change(pool) else sample & ~self.held, max_error).value
        since = [
            verdict.pool == pool and label.drawn.version_id not in change.before
            for label, verdict in zip(self.fit.labels, self.fit.verdicts, strict=True)
        ]
        return self._test(sample | (self.fair & since), max_error).value

    def reached(self, threshold: float) -> float:
        """The share of the flow that clears the threshold."""
        return float(
            (self.acceptable & ~self.held & (self.confidence >= threshold))[sample_of(self.fair)].mean()
        )

    def least_familiarity(self, threshold: float) -> float | None:
        return guards.least_familiarity(self.familiarity[self._cleared(threshold)])

    def unreliable(self, threshold: float, max_error: float) -> list[str]:
        rows = np.flatnonzero(self._cleared(threshold)).tolist()
        chosen = [self.answer_type.category(self.answers[row]) or "" for row in rows]
        return [key for key in guards.unreliable_options(chosen, self.wrong[rows], max_error) if key]

    def changed_at(self, threshold: float, max_error: float) -> datetime | None:
        """When the error of dated history rose for good. Judged as a whole, its old part would hide that."""
        facts = (
            (self.fit.labels[row].fact, row) for row in np.flatnonzero(self._cleared(threshold)).tolist()
        )
        dated = sorted((fact.dated, row) for fact, row in facts if fact.dated and fact.job_id is None)
        days = np.array([date.toordinal() for date, _ in dated], int)
        start = bad_ending(days, self.wrong[[row for _, row in dated]], max_error)
        return None if start is None else dated[start][0]

    def _cleared(self, threshold: float) -> Mask:
        return self.fair & self.acceptable & ~self.held & (self.confidence >= threshold)

    def _test(self, sample: Mask, max_error: float) -> Threshold:
        rows = sample & self.acceptable
        return choose_threshold(self.confidence[rows], self.wrong[rows], max_error)


def _are_harder(confidence: Floats, short: Mask) -> bool:
    """Labels that stop short at random are left out. If people stop where it is hard, those count as errors."""
    if short.all() or not short.any():
        return False
    gap = confidence[~short].mean() - confidence[short].mean()
    return bool(gap > _TELLING * confidence.std() * np.sqrt(1 / short.sum() + 1 / (~short).sum()))
