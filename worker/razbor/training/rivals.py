"""Which wrong options a row is trained against: a few, and mostly those that the model confuses with it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from razbor.deciding.inputs import Floats, Ints
from razbor.training.labelled import Example

# How fast the confusion between two options follows the newest row.
PACE = 0.05
# Every option keeps a chance, in case the model has come to like it since it was last scored.
LEAST_THREAT = 0.003


@dataclass(frozen=True)
class Rivals:
    """A threat is the probability that a wrong option beats the right one, the two taken alone."""

    by_row: Floats  # [rows, options]; NaN until the pair is scored
    by_answer: Floats  # [options, options]

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "Rivals":
        width = max(len(example.ask.options) for example in examples)
        return cls(
            np.full((len(examples), width), np.nan, np.float32), np.full((width, width), 0.5, np.float32)
        )

    def draw(
        self, row: int, example: Example, count: int, random: np.random.Generator
    ) -> tuple[Ints, Floats]:
        """The answer and up to `count` wrong options, and what to add to their scores.

        By priority sampling: with those offsets the drawn options stand, without bias, for the sum over all
        wrong options in the softmax.
        """
        wrong = np.delete(np.arange(len(example.ask.options)), example.answer)
        if len(wrong) <= count:
            return np.append(example.answer, wrong), np.zeros(len(wrong) + 1)
        usual, own = self.by_answer[example.answer, wrong], self.by_row[row, wrong]
        threats = LEAST_THREAT + np.where(np.isnan(own), usual, own + usual / 4)
        priorities = threats / (1 - random.random(len(wrong)))
        ranked = np.argsort(-priorities)
        drawn = ranked[:count]
        chances = np.minimum(1, threats[drawn] / priorities[ranked[count]])
        return np.append(example.answer, wrong[drawn]), np.append(0, -np.log(chances))

    def note(self, row: int, options: Ints, scores: Floats) -> None:
        """The scores of what `draw` gave."""
        answer, wrong = options[0], options[1:]
        threats = expit(scores[1:] - scores[0])
        self.by_row[row, wrong] = threats
        self.by_answer[answer, wrong] += PACE * (threats - self.by_answer[answer, wrong])
