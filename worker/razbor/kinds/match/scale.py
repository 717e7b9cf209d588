"""From the scores of a name's best candidates to probabilities. A score is log-odds against "none"."""

from dataclasses import dataclass

import numpy as np

from razbor.deciding.inputs import Floats, Ints, Mask
from razbor.deciding.softmax import fit_linear, folds, log_softmax, row_losses

# A runner-up within these odds of the best is for a person to tell apart.
CLOSE_ODDS = 3.0
_PULL = 2.0
_PRIOR = np.array([1.0, 0, 0])


@dataclass(frozen=True)
class MatchScale:
    """The weights of a candidate's score, of "none" itself, and of the best score in how likely "none" is."""

    weights: Floats

    def log_probabilities(self, scores: Floats) -> Floats:
        features, offsets = _inputs(scores)
        return log_softmax(features @ self.weights + offsets)

    def probabilities(self, scores: Floats) -> Floats:
        return np.exp(self.log_probabilities(scores))


AS_SHIPPED = MatchScale(_PRIOR)


def too_close(scores: Floats) -> Mask:
    """By raw scores, so that no calibration can make one of two namesakes the answer."""
    return np.asarray(
        (scores[:, 0] > -np.log(CLOSE_ODDS)) & (scores[:, 1] > scores[:, 0] - np.log(CLOSE_ODDS))
    )


def cross_fit_scale(
    scores: Floats, answers: Ints, counted: Mask
) -> tuple[MatchScale, Floats, dict[str, float]]:
    """With out-of-fold probabilities and log-losses. An answer of -1 is not among the candidates."""
    features, offsets = _inputs(scores)
    usable = counted & (answers >= 0)

    def fit(rows: Mask) -> MatchScale:
        if not rows.any():
            return AS_SHIPPED
        weights, _ = fit_linear(
            features[rows], offsets[rows], offsets[rows] > 0, answers[rows], _PRIOR, _PULL
        )
        # Labels at odds with the scores may flatten them, and must not turn their order round.
        return MatchScale(np.maximum(weights, [0.01, -np.inf, -np.inf]))

    held_out = np.zeros(offsets.shape)
    for train, held in folds(len(answers)):
        held_out[held] = fit(train & usable).log_probabilities(scores[held])
    tried = {"as shipped": AS_SHIPPED.log_probabilities(scores), "rescaled": held_out} if usable.any() else {}
    losses = {name: float(row_losses(own[usable], answers[usable]).mean()) for name, own in tried.items()}
    return fit(usable), np.exp(held_out), losses


def _inputs(scores: Floats) -> tuple[Floats, Floats]:
    """`scores` is [names, candidates], best first, and -inf where the registry has too few."""
    offered = np.isfinite(scores)
    features = np.zeros((len(scores), scores.shape[1] + 1, len(_PRIOR)))
    features[:, :-1, 0] = np.where(offered, scores, 0)
    features[:, -1, 1], features[:, -1, 2] = 2, scores[:, 0] / 2
    return features, np.column_stack([np.where(offered, 0, -np.inf), np.zeros(len(scores))])
