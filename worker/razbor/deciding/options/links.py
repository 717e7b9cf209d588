"""Re-ranks a question once a person has answered another. A web process loads it, so it needs numpy only."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from razbor.deciding.inputs import Floats
from razbor.deciding.options.hints.correction import corrected
from razbor.deciding.options.hints.counts import Cooccurrences


@dataclass(frozen=True)
class Link:
    """`weights` and `gains`, in nats a row, have an entry for coming after each earlier link, then one for alone."""

    slot: int
    counts: Cooccurrences
    weights: Floats
    gains: Floats


@dataclass(frozen=True)
class Links:
    links: tuple[Link, ...] = ()  # the most telling first

    @property
    def slots(self) -> list[int]:
        """The questions whose true answer tells something of this one."""
        return sorted(link.slot for link in self.links)

    @property
    def outcomes(self) -> int:
        return len(self.links[0].counts.totals)

    def reranked(self, probabilities: Floats, given: Mapping[int, int]) -> Floats:
        """One row's probabilities, given true outcomes by slot."""
        row: Floats = np.asarray(probabilities, np.float64)[None]
        applied: list[int] = []
        for place, link in enumerate(self.links):
            answer = np.array([given.get(link.slot, -1)])
            if not link.counts.tally.has(answer)[0]:
                continue
            # It adds no more than it does after the answer that is most like it.
            after = min(applied, key=lambda earlier: float(link.gains[earlier]), default=place)
            if link.gains[after]:
                row = corrected(row, link.counts.features(answer, row), link.weights[after])
                applied.append(place)
        return np.asarray(row[0])
