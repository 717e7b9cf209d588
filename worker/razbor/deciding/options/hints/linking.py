"""Fits what the true answers to other questions say of this one."""

from collections.abc import Mapping

import numpy as np

from razbor.deciding.inputs import Floats, Ints, Mask
from razbor.deciding.options.hints.counting import count
from razbor.deciding.options.hints.weighing import Hint, Labels, promising, weigh
from razbor.deciding.options.links import Link, Links

# Every two links are tried together, and a reviewer waits for each.
MOST_LINKS = 5


def fit_links(their_answers: Mapping[int, Ints], probabilities: Floats, labels: Labels) -> Links:
    counted = {slot: count(answers, labels) for slot, answers in their_answers.items()}
    hints = {slot: own.hint for slot, own in counted.items() if own.related}
    links: list[Link] = []
    earlier: list[tuple[Mask, Floats]] = []
    for slot in promising(hints, probabilities, labels)[:MOST_LINKS]:
        hint = hints[slot]
        if weighed := weigh(hint, probabilities, labels):
            left = [_left(hint, weighed.weights, spoke, after, labels) for spoke, after in earlier]
            links.append(Link(slot, counted[slot].counts, weighed.weights, np.array(left)))
            earlier.append((hint.speaks, weighed.probabilities))
    return Links(tuple(links))


def _left(hint: Hint, weights: Floats, spoke: Mask, probabilities: Floats, labels: Labels) -> float:
    """The share of the hint's weights that helps where another answer has already corrected the row."""

    def whole(judged: Ints, before: Floats) -> Floats:
        return np.tensordot(weights.astype(np.float32), hint.features(judged, before), 1)[None]

    weighed = weigh(Hint(hint.speaks & spoke, whole, (0.0,)), probabilities, labels)
    return 0.0 if weighed is None else min(float(weighed.weights[0]), 1.0)
