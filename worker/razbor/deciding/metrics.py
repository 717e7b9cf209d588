"""How good confidences are. Every result is made of plain Python values, ready for JSON."""

from dataclasses import dataclass

import numpy as np

from razbor.deciding.inputs import Floats, Ints, Mask

BINS = 15
CURVE_POINTS = 100
FLAG_UNDER, FLAG_BUDGET = 0.5, 0.2


@dataclass(frozen=True)
class Bin:
    low: float
    high: float
    rows: int
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class CoveragePoint:
    threshold: float
    coverage: float
    error: float


@dataclass(frozen=True)
class BudgetPoint:
    """The share of errors `caught` in the riskiest share `budget`, and that against a random share."""

    budget: float
    caught: float
    ecarb: float
    ceiling: float


@dataclass(frozen=True)
class Confusion:
    answer: int
    choice: int
    rows: int


@dataclass(frozen=True)
class OptionError:
    option: int
    chosen: int
    accepted: int
    errors: int
    error: float | None


@dataclass(frozen=True)
class Flagging:
    rows: int
    wrong: int
    ece: float
    auc: float | None
    precision: float | None
    recall: float | None
    budget: BudgetPoint | None


def accuracy(wrong: Mask) -> float:
    return float(1 - wrong.mean())


def reliability(confidence: Floats, wrong: Mask) -> list[Bin]:
    """The bins of equal width that hold any rows."""
    places = np.minimum((confidence * BINS).astype(int), BINS - 1)
    members = {place: places == place for place in np.unique(places).tolist()}
    return [
        Bin(
            place / BINS,
            (place + 1) / BINS,
            int(own.sum()),
            float(confidence[own].mean()),
            accuracy(wrong[own]),
        )
        for place, own in members.items()
    ]


def ece(confidence: Floats, wrong: Mask) -> float:
    """Expected calibration error of the top choice."""
    return sum(own.rows * abs(own.accuracy - own.confidence) for own in reliability(confidence, wrong)) / len(
        wrong
    )


def aurc(confidence: Floats, wrong: Mask) -> float:
    """The area under the curve of error against coverage."""
    return float(np.mean(_errors_among_surest(confidence, wrong)[1:] / np.arange(1, len(wrong) + 1)))


def coverage_curve(confidence: Floats, wrong: Mask) -> list[CoveragePoint]:
    """From the highest threshold to the lowest."""
    shares = np.arange(CURVE_POINTS) / CURVE_POINTS
    thresholds = np.unique(np.quantile(confidence, shares, method="lower"))[::-1]
    return [
        CoveragePoint(value, float(np.mean(confidence >= value)), float(wrong[confidence >= value].mean()))
        for value in thresholds.tolist()
    ]


def ecarb(confidence: Floats, wrong: Mask, budget: float) -> BudgetPoint:
    """Errors caught at a review budget. There must be an error to catch."""
    errors = _errors_among_surest(confidence, wrong)
    missed = np.interp((1 - budget) * len(wrong), np.arange(len(errors)), errors)
    caught = float(1 - missed / errors[-1])
    return BudgetPoint(budget, caught, caught / budget, 1 / max(budget, float(wrong.mean())))


def ecarb_curve(confidence: Floats, wrong: Mask) -> list[BudgetPoint]:
    """Empty if there are no errors."""
    budgets = [step / CURVE_POINTS for step in range(1, CURVE_POINTS + 1)]
    return [ecarb(confidence, wrong, budget) for budget in budgets] if wrong.any() else []


def flagging(confidence: Floats, wrong: Mask) -> Flagging:
    """How well a low confidence picks out the wrong rows."""
    errors, flagged = int(wrong.sum()), confidence < FLAG_UNDER
    caught, rest = int((flagged & wrong).sum()), len(wrong) - errors
    # Each error counts the right rows that are surer than it, and half of those that tie with it.
    ranked = np.sort(confidence[~wrong])
    below = sum(np.searchsorted(ranked, confidence[wrong], side).sum() for side in ("left", "right")) / 2
    return Flagging(
        len(wrong),
        errors,
        ece(confidence, wrong),
        float(1 - below / (errors * rest)) if errors and rest else None,
        caught / int(flagged.sum()) if flagged.any() else None,
        caught / errors if errors else None,
        ecarb(confidence, wrong, FLAG_BUDGET) if errors else None,
    )


def confusions(answers: Ints, choices: Ints, most: int = 10) -> list[Confusion]:
    """The most frequent mistakes first."""
    mistakes = np.column_stack([answers, choices])[answers != choices]
    pairs, counts = np.unique(mistakes, axis=0, return_counts=True)
    top = np.argsort(-counts, kind="stable")[:most]
    return [Confusion(int(pairs[at, 0]), int(pairs[at, 1]), int(counts[at])) for at in top]


def option_errors(choices: Ints, wrong: Mask, accepted: Mask, options: int) -> list[OptionError]:
    """For each option, the rows accepted as it and how many of them were wrong."""
    counts = (
        np.bincount(own, minlength=options) for own in (choices, choices[accepted], choices[accepted & wrong])
    )
    return [
        OptionError(option, chosen, taken, errors, errors / taken if taken else None)
        for option, (chosen, taken, errors) in enumerate(np.column_stack(list(counts)).tolist())
    ]


def _errors_among_surest(confidence: Floats, wrong: Mask) -> Floats:
    """Errors among the 0, 1, 2... most confident rows. Tied rows share their errors evenly."""
    _, tie, sizes = np.unique(-confidence, return_inverse=True, return_counts=True)
    return np.concatenate([[0], np.cumsum(np.repeat(np.bincount(tie, wrong) / sizes, sizes))])
