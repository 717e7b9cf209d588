"""One source's correction to a question's probabilities: a weighted sum of features, added to their logs."""

from collections.abc import Sequence

import numpy as np

from razbor.deciding.inputs import Floats

LEAST_PROBABILITY = 1e-9


def safe_log(values: Floats) -> Floats:
    return np.asarray(np.log(np.maximum(values, LEAST_PROBABILITY)))


def with_pooling(evidence: Sequence[Floats], guess: Floats, probabilities: Floats) -> Floats:
    """[features, rows, outcomes]. `guess` is the source's own probabilities.

    Evidence multiplies, which counts twice what the text has already said. The last two features undo that:
    at full weight one gives the mean with the guess, and the other forgets the probabilities altogether.
    """
    logs = safe_log(probabilities)
    return np.stack([*evidence, safe_log(probabilities + guess) - logs, -logs], dtype=np.float32)


def corrected(probabilities: Floats, features: Floats, weights: Floats) -> Floats:
    logits = safe_log(probabilities) + np.tensordot(weights, features, 1)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
