"""One way to judge razbor and its peers."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass

import numpy as np

from razbor.deciding import metrics
from razbor.deciding.inputs import Floats, Ints, Mask
from razbor.deciding.promise.threshold import choose_threshold


@dataclass(frozen=True)
class Verdict:
    """`best_cut` is the largest share within the target error, seen with hindsight."""

    accuracy: float
    ece: float
    best_cut: float
    accepted: float
    errors: float  # accepted and wrong, as a share of all rows

    @property
    def error(self) -> float:
        return self.errors / self.accepted if self.accepted else 0.0


def outcome(probabilities: Floats, answers: Ints) -> tuple[Floats, Mask]:
    return probabilities.max(axis=1), probabilities.argmax(axis=1) != answers


def threshold(probabilities: Floats, answers: Ints, max_error: float) -> float:
    value = choose_threshold(*outcome(probabilities, answers), max_error).value
    return np.inf if value is None else value


def judge(probabilities: Floats, answers: Ints, cut: float, max_error: float) -> Verdict:
    confidence, wrong = outcome(probabilities, answers)
    risks = np.cumsum(wrong[np.argsort(-confidence)]) / np.arange(1, len(wrong) + 1)
    best_cut = (np.flatnonzero(risks <= max_error).max(initial=-1) + 1) / len(wrong)
    accepted = confidence >= cut
    return Verdict(
        metrics.accuracy(wrong),
        metrics.ece(confidence, wrong),
        best_cut,
        accepted.mean(),
        (accepted & wrong).mean(),
    )


def average(verdicts: Sequence[Verdict]) -> Verdict:
    return Verdict(*np.mean([astuple(verdict) for verdict in verdicts], axis=0))


def print_row(cells: Iterable[object]) -> None:
    shown = (f"{cell:.3f}" if isinstance(cell, float | np.floating) else str(cell) for cell in cells)
    print(f"| {' | '.join(shown)} |", flush=True)


def print_header(*names: str) -> None:
    print_row(names)
    print_row(["---"] * len(names))
