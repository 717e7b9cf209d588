"""What one model says of the rows under one wording."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from razbor.deciding.inputs import Floats, Ints, Mask
from razbor.deciding.softmax import log_softmax
from razbor.scoring.scorer import Scorer
from razbor.training.labelled import Example

_CHUNK_ROWS = 50


@dataclass(frozen=True)
class Logits:
    """Scores after the checkpoint's own temperature and biases. -inf is an option not on offer, and NaN a
    row that could not be scored."""

    all: Floats
    five: Floats
    pointwise: bool

    def take(self, rows: Mask) -> "Logits":
        return Logits(self.all[rows], self.five[rows], self.pointwise)


def score_cell(
    scorer: Scorer, examples: Sequence[Example], five: Mask, advance: Callable[[int], None]
) -> Logits:
    """`five` marks each row's right option and its distractors."""
    offered = np.arange(five.shape[1]) < np.array([[len(example.ask.options)] for example in examples])
    logits, among_five = np.zeros(five.shape), np.zeros(five.shape)
    for start in range(0, len(examples), _CHUNK_ROWS):
        some = slice(start, start + _CHUNK_ROWS)
        logits[some] = _logits(scorer, examples[some], offered[some])
        if scorer.pointwise or (five[some] == offered[some]).all():
            among_five[some] = np.where(five[some], logits[some], -np.inf)
        else:
            among_five[some] = _logits(scorer, examples[some], five[some])
        advance(len(logits[some]))
    return Logits(logits, among_five, scorer.pointwise)


def _logits(scorer: Scorer, examples: Sequence[Example], wanted: Mask) -> Floats:
    asks = [
        example.worded(tuple(example.ask.options[option] for option in np.flatnonzero(own))).ask
        for example, own in zip(examples, wanted, strict=True)
    ]
    logits = np.full(wanted.shape, -np.inf)
    for row, (ask, scores) in enumerate(zip(asks, scorer.score(asks), strict=True)):
        biases = [scorer.biases.get(words, 0.0) for words in ask.options]
        logits[row, wanted[row]] = np.nan if scores.error else scores.values / scorer.temperature + biases
    return logits


def outcome(logits: Floats, answers: Ints) -> tuple[Floats, Mask]:
    """Each row's confidence, and whether its choice is right."""
    return np.exp(log_softmax(logits).max(axis=1)), logits.argmax(axis=1) == answers
