"""Re-ranks a question once a person has answered another. A web process loads it, so it needs numpy only."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from razbor.deciding.inputs import Floats
from razbor.deciding.options.hints.correction import corrected
from razbor.deciding.options.hints.counts import Counts


@dataclass(frozen=True)
class Link:
    slot: int
    counts: Counts
    weights: Floats
    left_after: Floats  # for each earlier link, the share of this one's weights that still helps after it


@dataclass(frozen=True)
class Links:
    links: tuple[Link, ...] = ()  # the most telling first

    @property
    def slots(self) -> list[int]:
        """The questions whose true answer tells something of this one."""
        return sorted(link.slot for link in self.links)

    def reranked(self, probabilities: Floats, given: Mapping[int, int]) -> Floats:
        """One row's probabilities, given true outcomes by slot."""
        row: Floats = np.asarray(probabilities, np.float64)[None]
        applied: list[int] = []
        for place, link in enumerate(self.links):
            answer = np.array([given.get(link.slot, -1)])
            if not link.counts.tally.has(answer)[0]:
                continue
            if left := link.left_after[applied].min(initial=1):
                row = corrected(row, link.counts.features(answer, row), left * link.weights)
                applied.append(place)
        return np.asarray(row[0])
