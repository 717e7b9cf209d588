"""Texts with words dropped and cut short, so that a model cannot learn its rows by heart."""

import random
from dataclasses import replace

from razbor.training.labelled import Example

_DROPPED = _CLIPPED = 0.15
_LEAST_STEM = 3


def noised(example: Example, seed: int, epoch: int) -> Example:
    """Only where the answer is a topic. With a question, or on a scale, one lost «не» would reverse it."""
    ask = example.ask
    if ask.question is not None or ask.yes_no or ask.ordered:
        return example
    draw = random.Random(f"{seed} {epoch} {example.digest}")
    words = [word for word in ask.text.split() if draw.random() >= _DROPPED] or ask.text.split()
    clipped = (
        word[: draw.randrange(_LEAST_STEM, len(word))]
        if len(word) > _LEAST_STEM + 1 and draw.random() < _CLIPPED
        else word
        for word in words
    )
    return replace(example, ask=replace(ask, text=" ".join(clipped)))
