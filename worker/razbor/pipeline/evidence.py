"""What out-of-fold predictions say: the threshold that they support, and the figures of the report."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from razbor.contracts.report import Quality
from razbor.contracts.task import ReviewPolicy
from razbor.deciding import metrics
from razbor.deciding.inputs import Floats, Mask
from razbor.deciding.threshold import Threshold, choose_threshold
from razbor.kinds.choice import Choice
from razbor.pipeline.decide import urgency_of
from razbor.store.labels import Label


@dataclass(frozen=True)
class Evidence:
    labels: Sequence[Label]
    choices: list[str]
    confidence: Floats
    wrong: Mask
    fair: Mask
    acceptable: Mask
    """Not urgent. Urgent rows go to a person whatever the threshold."""

    @classmethod
    def of(cls, kind: Choice, labels: Sequence[Label], probabilities: Floats) -> "Evidence":
        chosen = probabilities.argmax(axis=1)
        choices = [kind.outcomes(label.options)[index] for label, index in zip(labels, chosen, strict=True)]
        return cls(
            labels,
            choices,
            probabilities.max(axis=1).astype(np.float64),
            np.array([choice != label.answer for choice, label in zip(choices, labels, strict=True)]),
            np.array([label.fair for label in labels]),
            urgency_of(kind, labels, probabilities) == 0,
        )

    def threshold(self, max_error: float) -> Threshold:
        return self._test(self.fair, max_error)

    def releases(self, max_error: float) -> dict[int, float]:
        """By earlier calibration, the threshold that holds among the rows that it rejected, if one does."""
        rejected_by = np.array(
            [-1 if label.rejected_by is None else label.rejected_by for label in self.labels]
        )
        tested = {
            int(number): self._test(rejected_by == number, max_error) for number in set(rejected_by) - {-1}
        }
        return {number: found.value for number, found in tested.items() if found.value is not None}

    def _test(self, sample: Mask, max_error: float) -> Threshold:
        rows = sample & self.acceptable
        return choose_threshold(self.confidence[rows], self.wrong[rows], max_error)

    def quality(self, policy: ReviewPolicy, threshold: float | None, losses: dict[str, float]) -> Quality:
        rows = np.flatnonzero(self.fair | ~self.fair.any()).tolist()
        confidence, wrong = self.confidence[rows], self.wrong[rows]
        if policy.budget is not None:
            threshold = float(np.quantile(confidence, policy.budget))
        elif policy.min_confidence is not None:
            threshold = policy.min_confidence
        accepted = self.acceptable[rows] & (confidence >= (np.inf if threshold is None else threshold))
        named = [self.labels[row].answer for row in rows] + [self.choices[row] for row in rows]
        keys, numbered = np.unique(named, return_inverse=True)
        answers, choices = np.split(numbered, 2)
        return Quality.model_validate(
            {
                "rows": len(rows),
                "fair": self.fair.any(),
                "accuracy": metrics.accuracy(wrong),
                "ece": metrics.ece(confidence, wrong),
                "aurc": metrics.aurc(confidence, wrong),
                "accepted": accepted.mean(),
                "accepted_error": wrong[accepted].mean() if accepted.any() else None,
                "losses": losses,
                "reliability": [asdict(point) for point in metrics.reliability(confidence, wrong)],
                "coverage": [asdict(point) for point in metrics.coverage_curve(confidence, wrong)],
                "budgets": [asdict(point) for point in metrics.ecarb_curve(confidence, wrong)],
                "confusions": [
                    {"answer": keys[pair.answer], "choice": keys[pair.choice], "rows": pair.rows}
                    for pair in metrics.confusions(answers, choices)
                ],
                "options": [
                    asdict(option) | {"option": keys[option.option]}
                    for option in metrics.option_errors(choices, wrong, accepted, len(keys))
                ],
            }
        )
