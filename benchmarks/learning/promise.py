"""How often the true accepted error passes the target: over draws of labels, and over streams with refits.

The truth is measured on other rows of `train`. The scorer is simulated, so that the cascade is in play.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from benchmarks.learning.data import Corpus
from benchmarks.learning.judging import Verdict, judge, outcome, print_header, print_row, threshold
from benchmarks.learning.scorers import Counted, independent, learn

from razbor.deciding.inputs import Floats, Ints, Mask
from razbor.deciding.options.classifier import Classifier
from razbor.deciding.promise.schedule import audit_rate, refit_due

MAX_ERROR = 0.05
AUDIT = 0.02
SETS = ("spb_requests", "massive_ru")
# About what Ru-Jev reaches on options that it was not trained on.
SCORER_ACCURACY = 0.57
RUNS = 50
DRAW_LABELS, DRAW_TRUTH = 1_000, 5_000
STREAM_ROWS, STREAM_TRUTH, BATCH = 1_500, 2_500, 50


@dataclass(frozen=True)
class Calibration:
    corpus: Corpus
    scores: Floats
    classifier: Classifier
    cut: float

    def probabilities(self, rows: Ints) -> Floats:
        return self.classifier.predict(self.corpus.take(rows), Counted(self.scores[rows])).probabilities

    def truth(self, rows: Ints) -> Verdict:
        if self.cut == np.inf:
            return Verdict(np.nan, np.nan, np.nan, 0.0, 0.0)
        return judge(self.probabilities(rows), self.corpus.answers[rows], self.cut, MAX_ERROR)


def draws(load: Callable[[str], Corpus]) -> None:
    print_header("Set", "Draws", "Above target", "Mean error", "Worst error", "Accepted")
    for corpus in map(load, SETS):
        scores, verdicts = independent(corpus, SCORER_ACCURACY), []
        for seed in range(RUNS):
            labels, rest = np.split(corpus.draw(DRAW_LABELS + DRAW_TRUTH, seed), [DRAW_LABELS])
            verdicts.append(_calibrate(corpus, scores, labels, np.ones(len(labels), bool)).truth(rest))
        print_row([corpus.name, RUNS, *_summary(verdicts)])


def streams(load: Callable[[str], Corpus]) -> None:
    print_header(
        "Set", "Streams", "Above target", "Mean error", "Worst error", "Accepted",
        "Thresholds", "Thresholds above", "Streams with one above", "Reviews before the first (median)",
    )  # fmt: skip
    for corpus in map(load, SETS):
        scores = independent(corpus, SCORER_ACCURACY)
        runs = [_stream(corpus, scores, seed) for seed in range(RUNS)]
        totals = [
            Verdict(np.nan, np.nan, np.nan, *np.mean([(own.accepted, own.errors) for own in run], axis=0))
            for run in runs
        ]
        above = [[own.error > MAX_ERROR for own in set(run) if own.accepted] for run in runs]
        first = np.median([BATCH * np.argmax([own.accepted > 0 for own in run]) for run in runs])
        counts = sum(map(len, above)), sum(map(sum, above)), sum(map(any, above))
        print_row([corpus.name, RUNS, *_summary(totals), *counts, int(first)])


def _stream(corpus: Corpus, scores: Floats, seed: int) -> list[Verdict]:
    """From no labels; the truth about the calibration in force at each batch."""
    rng = np.random.default_rng(seed)
    flow, rest = np.split(corpus.draw(STREAM_ROWS + STREAM_TRUTH, seed), [STREAM_ROWS])
    labelled, fair = np.zeros((2, STREAM_ROWS), bool)
    calibration, truth, history = None, Verdict(np.nan, np.nan, np.nan, 0.0, 0.0), []
    then, cleared_audits, errors = (0, 0), 0, 0
    for batch in np.arange(STREAM_ROWS).reshape(-1, BATCH):
        now = int(labelled.sum()), int(fair.sum())
        if refit_due(*then, *now, early=calibration is None or calibration.cut == np.inf):
            calibration = _calibrate(corpus, scores, flow[labelled], fair[labelled])
            truth, then = calibration.truth(rest), now
        history.append(truth)
        if calibration is None or calibration.cut == np.inf:
            labelled[batch] = fair[batch] = True
            continue
        fair[batch] = rng.random(BATCH) < audit_rate(AUDIT, MAX_ERROR, cleared_audits, errors, 0)
        confidence, wrong = outcome(calibration.probabilities(flow[batch]), corpus.answers[flow[batch]])
        cleared = confidence >= calibration.cut
        labelled[batch] = fair[batch] | ~cleared
        cleared_audits += int((cleared & fair[batch]).sum())
        errors += int((cleared & fair[batch] & wrong).sum())
    return history


def _calibrate(corpus: Corpus, scores: Floats, rows: Ints, fair: Mask) -> Calibration:
    fitted = learn(corpus, rows, Counted(scores[rows]), fair)
    sample = fair[fitted.rows]
    cut = threshold(fitted.probabilities[sample], corpus.answers[rows][fitted.rows][sample], MAX_ERROR)
    return Calibration(corpus, scores, fitted.classifier, cut)


def _summary(verdicts: list[Verdict]) -> tuple[object, ...]:
    errors = np.array([verdict.error for verdict in verdicts])
    accepted = np.mean([verdict.accepted for verdict in verdicts])
    return int((errors > MAX_ERROR).sum()), errors.mean(), errors.max(), accepted
