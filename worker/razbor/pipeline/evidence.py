"""What out-of-fold predictions say: the threshold that they support, and the figures of the report."""

from dataclasses import asdict, dataclass

import numpy as np

from razbor.contracts.report import Quality
from razbor.contracts.task import ReviewPolicy
from razbor.deciding import metrics
from razbor.deciding.inputs import Floats, Mask, sample_of
from razbor.deciding.threshold import Threshold, choose_threshold
from razbor.kinds.judge import Fit
from razbor.kinds.kind import Kind


@dataclass(frozen=True)
class Evidence:
    kind: Kind
    fit: Fit
    confidence: Floats
    wrong: Mask
    fair: Mask
    acceptable: Mask
    """Neither urgent nor held. Such rows go to a person whatever the threshold."""

    @classmethod
    def of(cls, kind: Kind, fit: Fit) -> "Evidence":
        judged = zip(fit.verdicts, fit.labels, strict=True)
        return cls(
            kind,
            fit,
            np.array([verdict.confidence for verdict in fit.verdicts]),
            np.array([not kind.agrees(verdict.choice, label.answer) for verdict, label in judged]),
            np.array([label.fair for label in fit.labels]),
            np.array([not verdict.urgency and verdict.held is None for verdict in fit.verdicts]),
        )

    def threshold(self, max_error: float) -> Threshold:
        return self._test(self.fair, max_error)

    def releases(self, max_error: float) -> dict[int, float]:
        """By earlier calibration, the threshold that holds among the rows that it rejected, if one does."""
        rejected_by = np.array(
            [-1 if label.rejected_by is None else label.rejected_by for label in self.fit.labels]
        )
        tested = {
            int(number): self._test(rejected_by == number, max_error) for number in set(rejected_by) - {-1}
        }
        return {number: found.value for number, found in tested.items() if found.value is not None}

    def _test(self, sample: Mask, max_error: float) -> Threshold:
        rows = sample & self.acceptable
        return choose_threshold(self.confidence[rows], self.wrong[rows], max_error)

    def quality(self, policy: ReviewPolicy, threshold: float | None) -> Quality:
        rows = np.flatnonzero(sample_of(self.fair)).tolist()
        confidence, wrong = self.confidence[rows], self.wrong[rows]
        if policy.budget is not None:
            threshold = float(np.quantile(confidence, policy.budget))
        elif policy.min_confidence is not None:
            threshold = policy.min_confidence
        accepted = self.acceptable[rows] & (confidence >= (np.inf if threshold is None else threshold))
        return Quality.model_validate(
            {
                "rows": len(rows),
                "fair": self.fair.any(),
                "accuracy": metrics.accuracy(wrong),
                "ece": metrics.ece(confidence, wrong),
                "aurc": metrics.aurc(confidence, wrong),
                "accepted": accepted.mean(),
                "accepted_error": wrong[accepted].mean() if accepted.any() else None,
                "losses": self.fit.losses,
                "reliability": [asdict(point) for point in metrics.reliability(confidence, wrong)],
                "coverage": [asdict(point) for point in metrics.coverage_curve(confidence, wrong)],
                "budgets": [asdict(point) for point in metrics.ecarb_curve(confidence, wrong)],
                "flags": self.fit.flags,
                **self._by_category(rows, accepted),
            }
        )

    def _by_category(self, rows: list[int], accepted: Mask) -> dict[str, object]:
        given = [self.fit.labels[row].answer for row in rows] + [
            self.fit.verdicts[row].choice for row in rows
        ]
        named = [category for answer in given if (category := self.kind.category(answer)) is not None]
        if not named:
            return {}
        keys, numbered = np.unique(named, return_inverse=True)
        answers, choices = np.split(numbered, 2)
        return {
            "confusions": [
                {"answer": keys[pair.answer], "choice": keys[pair.choice], "rows": pair.rows}
                for pair in metrics.confusions(answers, choices)
            ],
            "options": [
                asdict(option) | {"option": keys[option.option]}
                for option in metrics.option_errors(choices, self.wrong[rows], accepted, len(keys))
            ],
        }
