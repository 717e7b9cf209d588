"""Which rows are urgent by their probabilities."""

from collections.abc import Sequence

import numpy as np

from razbor.deciding.inputs import Floats

PLAUSIBLE = 0.05
"""An option listed under `always` makes a row urgent from this probability up, top choice or not."""


def urgency_of(probabilities: Floats, keys: Sequence[str], always: Sequence[str]) -> Floats:
    """The highest probability of an `always` key where one is plausible, and 0 elsewhere. `keys` names the columns."""
    columns = [column for column, key in enumerate(keys[: probabilities.shape[1]]) if key in always]
    highest = probabilities[:, columns].max(axis=1, initial=0)
    return np.where(highest >= np.minimum(PLAUSIBLE, probabilities.max(axis=1)), highest, 0)
