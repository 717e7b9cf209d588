"""A tiny neural network that corrects the logits of a row's leading options.

It sees an option's features beside its strongest rival's, and learns what a linear model cannot: a
clear lead means less when nothing similar was labelled, or when the rival has a close example too.
"""

from dataclasses import dataclass

import numpy as np

from razbor.deciding.inputs import Answers, Floats, Ints, leading
from razbor.deciding.softmax import descend, log_softmax, loss_and_slope

LEADERS = 10
HIDDEN = 16
STEPS = 40
LOWEST_LOG = -10


@dataclass(frozen=True)
class Network:
    mean: Floats
    scale: Floats
    weights: Floats  # [inputs + 2, HIDDEN]: the first layer, its biases, the second layer

    def corrected(self, features: Floats, log_probabilities: Floats) -> Floats:
        leaders, inputs = _inputs(features, log_probabilities)
        logits = log_probabilities.copy()
        logits[leaders] += _hidden((inputs - self.mean) / self.scale, self.weights) @ self.weights[-1]
        return logits


def fit_network(
    features: Floats, log_probabilities: Floats, answers: Answers, seed: int, pull: float
) -> Network:
    leaders, inputs = _inputs(features, log_probabilities)
    mean, scale = inputs.mean(axis=(0, 1)), inputs.std(axis=(0, 1)) + 0.05
    flat = ((inputs - mean) / scale).reshape(-1, len(mean)).astype(np.float32)
    # All the other options stand as one last outcome, so the cost does not grow with their number.
    others = log_probabilities.copy()
    others[leaders] = -np.inf
    offsets = np.column_stack([log_probabilities[leaders], np.logaddexp.reduce(others, axis=1)])
    places: Answers
    if answers.ndim > 1:
        shares = np.exp(log_softmax(np.maximum(others, -80)))
        shares[leaders] = 0
        places = np.column_stack([answers[leaders], (shares * answers).sum(axis=1)])
    else:
        places = np.column_stack([leaders[1] == answers[:, None], np.ones(len(answers), bool)]).argmax(axis=1)

    def objective(values: Floats) -> tuple[float, Floats]:
        weights = values.reshape(-1, HIDDEN).astype(np.float32)
        hidden = _hidden(flat, weights)
        logits = offsets.copy()
        logits[:, :-1] += (hidden @ weights[-1]).reshape(len(answers), -1)
        loss, slope = loss_and_slope(logits, places)
        outer = slope[:, :-1].astype(np.float32).ravel()
        inner = (hidden > 0) * outer[:, None]
        first = np.vstack([flat.T @ inner, inner.sum(axis=0)]) * weights[-1]
        gradient = np.vstack([first, outer @ hidden]).ravel()
        return loss + pull * float(values @ values) / 2, gradient + pull * values

    start = np.random.default_rng(seed).normal(0, 0.2, (len(mean) + 2) * HIDDEN)
    return Network(mean, scale, descend(objective, start, STEPS).reshape(-1, HIDDEN))


def _hidden(inputs: Floats, weights: Floats) -> Floats:
    return np.asarray(np.maximum(inputs @ weights[:-2] + weights[-2], 0))


def _inputs(features: Floats, log_probabilities: Floats) -> tuple[tuple[Ints, Ints], Floats]:
    best = leading(log_probabilities, LEADERS)
    leaders = np.arange(len(best))[:, None], best
    logs = np.maximum(log_probabilities[leaders], LOWEST_LOG)
    own = np.concatenate([features[leaders], logs[..., None]], axis=-1)
    rivals = own[:, [1] + [0] * (best.shape[1] - 1)]
    return leaders, np.concatenate([own, rivals], axis=-1)
