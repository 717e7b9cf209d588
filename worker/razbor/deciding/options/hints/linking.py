"""Fits what the true answers to other questions say of this one."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from razbor.deciding.inputs import Floats, Ints, Mask
from razbor.deciding.options.hints.counting import count
from razbor.deciding.options.hints.weighing import LabelArrays, promising, weigh
from razbor.deciding.options.links import Link, Links

# Every two links are tried together, and a reviewer waits for each.
MOST_LINKS = 4


def fit_links(their_answers: Mapping[int, Ints], probabilities: Floats, labels: LabelArrays) -> Links:
    counted = {slot: count(answers, labels) for slot, answers in their_answers.items()}
    hints = {slot: own.hint for slot, own in counted.items() if own.related}
    links: list[Link] = []
    earlier: list[tuple[Mask, Floats]] = []
    for slot in promising(hints, probabilities, labels)[:MOST_LINKS]:
        hint = hints[slot]
        if alone := weigh(hint, probabilities, labels):
            fits = [
                weigh(replace(hint, speaks=hint.speaks & spoke), after, labels) for spoke, after in earlier
            ]
            weights = [own.weights if own else np.zeros_like(alone.weights) for own in (*fits, alone)]
            gains = [own.gain if own else 0.0 for own in (*fits, alone)]
            links.append(Link(slot, counted[slot].counts, np.array(weights), np.array(gains)))
            earlier.append((hint.speaks, alone.probabilities))
    return Links(tuple(links))
