"""Which rows a question's labels let through at one error rate: the thresholds, and the guards beside them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from razbor.contracts.question import Question
from razbor.contracts.report import Level
from razbor.deciding.inputs import Mask, sample_of
from razbor.deciding.promise.threshold import Threshold
from razbor.kinds.branching import plain_levels
from razbor.kinds.judge import Fit, Verdict
from razbor.labels.fairness import Label
from razbor.pipeline.learning.assessment import Assessment

# Answers go deeper than they must only while this share of the labels does too, and so can check them.
_CHECKING_SHARE = 0.8

Unanswered = tuple[Sequence[Label], Sequence[Verdict]]
"""Counted as errors. People skip the hard rows, so the sample without them would flatter the model."""


@dataclass(frozen=True)
class Acceptance:
    assessment: Assessment
    tested: Threshold
    strict: Assessment
    """With the unanswered rows too."""
    levels: list[Level] = field(default_factory=list)
    threshold_without_clues: float | None = None
    least_familiarity: float | None = None
    unreliable: list[str] = field(default_factory=list)
    of_changes: Mapping[str, float | None] = field(default_factory=dict)
    """By pool, the thresholds of the rows that a change of options touches."""
    promised: bool = True

    @property
    def cleared(self) -> Mask:
        """By label of the fit: it clears every threshold, and is familiar."""
        own = self.assessment
        if self.tested.value is None:
            return np.zeros(len(own.answers), bool)
        floors = [
            0 if verdict.pool is None else self.of_changes[verdict.pool] or np.inf
            for verdict in own.fit.verdicts
        ]
        cleared = own.acceptable & (own.confidence >= np.maximum(floors, self.tested.value))
        cleared &= own.familiarity >= (self.least_familiarity or -np.inf)
        lacking = np.array([self.promised and verdict.lacks_clues for verdict in own.fit.verdicts], bool)
        cleared &= ~lacking | (own.confidence >= (self.threshold_without_clues or np.inf))
        return cleared

    @property
    def accepted(self) -> Mask:
        """Likewise, and its answer is not an unreliable one."""
        own = self.assessment
        return self.cleared & [own.answer_type.category(key) not in self.unreliable for key in own.answers]


def at_rate(question: Question, fit: Fit, max_error: float, unanswered: Unanswered = ((), ())) -> Acceptance:
    """A tree's levels are tested from the leaves up, each with the answers that the deeper ones give.

    Tested apart, each level would use up the whole error, and the mix of their answers would be over it.
    """
    whole = replace(fit, labels=[*fit.labels, *unanswered[0]], verdicts=[*fit.verdicts, *unanswered[1]])
    levels: list[Level] = []
    for level in range(question.levels, 0, -1):
        asked = _with_depth(question, level)
        own = Assessment.of(asked, fit, {own.level: own.threshold for own in levels})
        strict = Assessment.of(asked, whole, own.deeper) if unanswered[0] else own
        if level > question.depth and _reaching(own) < _CHECKING_SHARE:
            continue
        tested = strict.threshold(max_error)
        least = None if tested.value is None else own.least_familiarity(tested.value)
        if level == question.depth:
            unreliable = [] if tested.value is None else own.unreliable(tested.value, max_error)
            found = Acceptance(
                own, tested, strict, [], own.threshold_without_clues(max_error), least, unreliable
            )
        if tested.value is not None and question.levels > 1:
            reached = own.reached(tested.value)
            levels.insert(
                0, Level(level=level, threshold=tested.value, least_familiarity=least, reached=reached)
            )
    of_changes = {own.pool: found.strict.pool_threshold(own.pool, max_error) for own in fit.changes}
    return replace(found, levels=levels, of_changes=of_changes)


def unchecked(question: Question, fit: Fit) -> Acceptance:
    """Under `min_confidence` or `budget`."""
    policy = question.review
    own = Assessment.of(question, fit, {level.level: level.threshold for level in plain_levels(question)})
    least = policy.min_confidence
    if policy.budget is not None:
        least = float(np.quantile(own.confidence[sample_of(own.fair)], policy.budget))
    return Acceptance(own, Threshold(least), own, promised=False)


def _with_depth(question: Question, level: int) -> Question:
    return question.model_copy(update={"review": question.review.model_copy(update={"depth": level})})


def _reaching(assessment: Assessment) -> float:
    enough = np.array([assessment.answer_type.is_enough(label.answer) for label in assessment.fit.labels])
    return float(enough[sample_of(np.array([label.fair for label in assessment.fit.labels]))].mean())
