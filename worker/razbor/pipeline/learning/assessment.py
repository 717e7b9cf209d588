"""What out-of-fold predictions say: the threshold that they support, and the figures of the report."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime

import numpy as np

from razbor.contracts.policy import ReviewPolicy
from razbor.contracts.report import Quality, Summary
from razbor.deciding import metrics
from razbor.deciding.inputs import Floats, Mask, sample_of
from razbor.deciding.promise import guards
from razbor.deciding.promise.drift import bad_ending
from razbor.deciding.promise.threshold import Threshold, choose_threshold
from razbor.kinds.answer import AnswerType
from razbor.kinds.judge import Fit, Verdict
from razbor.labels.fairness import Label


@dataclass(frozen=True)
class Assessment:
    answer_type: AnswerType
    fit: Fit
    confidence: Floats
    familiarity: Floats
    wrong: Mask
    fair: Mask
    acceptable: Mask
    """Neither urgent nor with an obstacle. Such rows go to a person whatever the threshold."""

    @classmethod
    def of(cls, answer_type: AnswerType, fit: Fit) -> "Assessment":
        right = [
            all(
                answer and answer_type.agrees(verdict.choice, answer)
                for answer in (label.answer, label.drawn_answer)
            )
            for verdict, label in zip(fit.verdicts, fit.labels, strict=True)
        ]
        return cls(
            answer_type,
            fit,
            np.array([verdict.confidence for verdict in fit.verdicts]),
            np.array([verdict.familiarity for verdict in fit.verdicts]),
            ~np.array(right),
            np.array([label.fair for label in fit.labels]),
            np.array([not verdict.urgency and verdict.obstacle is None for verdict in fit.verdicts]),
        )

    def with_unanswered(self, labels: Sequence[Label], verdicts: Sequence[Verdict]) -> "Assessment":
        """Counted as errors. People skip the hard rows, so the sample without them would flatter the model."""
        fit = replace(self.fit, labels=[*self.fit.labels, *labels], verdicts=[*self.fit.verdicts, *verdicts])
        return Assessment.of(self.answer_type, fit)

    def threshold(self, max_error: float) -> Threshold:
        return self._test(self.fair, max_error)

    def threshold_without_clues(self, max_error: float) -> float | None:
        """The rows that a column settles leave room for errors among the rest. A job may have only the rest."""
        if not self.fit.without_clues:
            return None
        unaided = Assessment.of(self.answer_type, replace(self.fit, verdicts=self.fit.without_clues))
        return replace(unaided, acceptable=self.acceptable).threshold(max_error).value

    def pool_thresholds(self, pools: Collection[str], max_error: float) -> dict[str, float]:
        """By pool, the threshold that holds among its own labels, if one does."""
        tested = {
            pool: self._test(np.array([pool in label.pools for label in self.fit.labels]), max_error).value
            for pool in pools
        }
        return {pool: value for pool, value in tested.items() if value is not None}

    def least_familiarity(self, threshold: float) -> float | None:
        return guards.least_familiarity(self.familiarity[self._cleared(threshold)])

    def unreliable(self, threshold: float, max_error: float) -> list[str]:
        rows = np.flatnonzero(self._cleared(threshold)).tolist()
        chosen = [self.answer_type.category(self.fit.verdicts[row].choice) or "" for row in rows]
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
        return self.fair & self.acceptable & (self.confidence >= threshold)

    def _test(self, sample: Mask, max_error: float) -> Threshold:
        rows = sample & self.acceptable
        return choose_threshold(self.confidence[rows], self.wrong[rows], max_error)

    def quality(self, policy: ReviewPolicy, summary: Summary) -> Quality:
        threshold = summary.threshold
        rows = np.flatnonzero(sample_of(self.fair)).tolist()
        confidence, wrong = self.confidence[rows], self.wrong[rows]
        if policy.budget is not None:
            threshold = float(np.quantile(confidence, policy.budget))
        elif policy.min_confidence is not None:
            threshold = policy.min_confidence
        cleared = self.acceptable[rows] & (confidence >= (np.inf if threshold is None else threshold))
        cleared &= self.familiarity[rows] >= (summary.least_familiarity or -np.inf)
        if summary.threshold is not None:
            lacking = np.array([self.fit.verdicts[row].lacks_clues for row in rows])
            cleared &= ~lacking | (confidence >= (summary.threshold_without_clues or np.inf))
        chosen = [self.answer_type.category(self.fit.verdicts[row].choice) for row in rows]
        accepted = cleared & [key not in summary.unreliable for key in chosen]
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
                **self._by_category(rows, cleared),
            }
        )

    def _by_category(self, rows: list[int], accepted: Mask) -> dict[str, object]:
        given = [self.fit.labels[row].answer for row in rows] + [
            self.fit.verdicts[row].choice for row in rows
        ]
        named = [category for answer in given if (category := self.answer_type.category(answer)) is not None]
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
