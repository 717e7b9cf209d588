"""What stands in for the cross-encoder under `model: none`: how like a text each option's words are."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from razbor.contracts import limits
from razbor.contracts.model import ModelRef
from razbor.deciding.inputs import Texts
from razbor.deciding.text.space import Landmarks, Space, fit_space
from razbor.kinds.options.embedding import vectors_of
from razbor.scoring.scorer import Ask, Scores

_NGRAM_WEIGHT = 2.0


class WordScorer:
    pointwise, temperature = False, 0.1
    biases: Mapping[str, float] = {}

    def __init__(self, embedder: ModelRef | None) -> None:
        self._embedder = embedder

    def score(self, asks: Sequence[Ask]) -> list[Scores]:
        places = {text: place for place, text in enumerate(dict.fromkeys(ask.text for ask in asks))}
        texts = Texts(list(places), vectors_of(list(places), self._embedder))
        # «Да» and «нет» are like no text, so only labels can decide between them.
        values = [np.zeros(len(ask.options), np.float32) for ask in asks]
        by_options = defaultdict(list)
        for number, ask in enumerate(asks):
            if not ask.yes_no:
                by_options[ask.options].append(number)
        for options, numbers in by_options.items():
            space, words = _placed(options, self._embedder)
            own = texts.take(np.array([places[asks[number].text] for number in numbers]))
            by_grams, *by_depth = words.cosines(space.place(own))
            likeness = _NGRAM_WEIGHT * by_grams + (by_depth[-1] if by_depth else 0)
            for number, scores in zip(numbers, likeness.astype(np.float32), strict=True):
                values[number] = scores
        return [
            Scores(own, len(ask.text) > limits.SIGNAL_CHARACTERS, 0)
            for own, ask in zip(values, asks, strict=True)
        ]


@lru_cache(maxsize=limits.QUESTIONS)
def _placed(options: tuple[str, ...], embedder: ModelRef | None) -> tuple[Space, Landmarks]:
    space, points = fit_space(Texts(options, vectors_of(options, embedder)))
    return space, Landmarks.of(points)
