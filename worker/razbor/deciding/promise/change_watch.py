"""The options that a change has touched, with the texts that must wait for each."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from razbor.deciding.inputs import Floats, Mask, Texts
from razbor.deciding.promise.resemblance import Resemblance


@dataclass(frozen=True)
class ChangeWatch:
    """Arrays are by option. The first ones have `cutoffs`; the rest, from a split, are known by the choice alone."""

    keys: NDArray[np.str_]
    pools: NDArray[np.str_]
    resemblance: Resemblance | None
    cutoffs: Floats

    def touched(self, texts: Texts, choices: list[str]) -> Mask:
        """[texts, options]."""
        touched: Mask = np.array(choices, np.str_)[:, None] == self.keys
        if self.resemblance is not None:
            touched[:, : len(self.cutoffs)] |= self.resemblance.scores(texts) >= self.cutoffs
        return touched
