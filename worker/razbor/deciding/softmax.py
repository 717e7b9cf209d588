"""A softmax over options whose logits are linear in a few features: what every calibration here fits."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp
from threadpoolctl import ThreadpoolController

from razbor.deciding.inputs import Answers, Floats, Ints, Mask

FOLDS = 5
_THREAD_POOLS = ThreadpoolController()
# Precision of the Gaussian prior on a bias: an option seen twice must not get an extreme one.
BIAS_PULL = 0.5


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))


def times_allowed(answers: Answers, outcomes: int) -> Ints:
    """By outcome, how many labels name it or a branch that holds it."""
    if answers.ndim > 1:
        return np.asarray(np.count_nonzero(answers, axis=0))
    return np.bincount(answers.astype(int), minlength=outcomes)


def row_losses(log_probabilities: Floats, answers: Answers) -> Floats:
    if answers.ndim > 1:
        return np.asarray(-logsumexp(log_probabilities, axis=1, b=answers))
    return np.asarray(-log_probabilities[np.arange(len(answers)), answers.astype(int)])


def loss_and_slope(logits: Floats, answers: Answers) -> tuple[float, Floats]:
    """The summed log-loss and its gradient by the logits."""
    shifted = logits - logits.max(axis=1, keepdims=True)
    # Far smaller values would turn into denormals, which are slow.
    slope = np.exp(np.maximum(shifted, -60))
    totals = slope.sum(axis=1)
    slope /= totals[:, None]
    if answers.ndim > 1:
        allowed = slope * answers
        shares = allowed.sum(axis=1, keepdims=True)
        return float(-np.log(shares).sum(dtype=np.float64)), slope - allowed / shares
    named = np.arange(len(answers)), answers.astype(int)
    slope[named] -= 1
    return float((np.log(totals) - shifted[named]).sum(dtype=np.float64)), slope


def descend(
    objective: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    steps: int = 200,
    lowest: float | None = None,
) -> Floats:
    """Minimise a function that returns its value and its gradient."""
    limits = {"maxiter": steps, "ftol": 1e-6}
    bounds = None if lowest is None else [(lowest, None)] * len(start)
    # NumPy and SciPy have a pool of threads each. Called by turns on small arrays, they spin against each other.
    with _THREAD_POOLS.limit(limits=1, user_api="blas"):
        found = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=limits)
    return np.asarray(found.x)


def fit_linear(
    features: Floats,
    offsets: Floats,
    biased: Mask,
    answers: Answers,
    prior: Floats,
    pull: float,
    bias_pull: float = BIAS_PULL,
) -> tuple[Floats, Floats]:
    """Weights and biases for logits = offsets + features @ weights + biased * biases.

    `features` is [rows, options, features]. The weights are drawn to `prior` with precision `pull`.
    """
    rows, options, count = features.shape
    flat = features.reshape(-1, count)
    # The bias of an option that is never the answer would only sink, and bury it when it does come.
    biased = biased & (times_allowed(answers, options) > 0)
    start = np.concatenate([prior, np.zeros(options)])
    pulls = np.concatenate([np.full(count, pull), np.full(options, bias_pull)])

    def objective(values: Floats) -> tuple[float, Floats]:
        weights, biases = np.split(values.astype(features.dtype), [count])
        logits = offsets + (flat @ weights).reshape(rows, options) + biased * biases
        loss, slope = loss_and_slope(logits, answers)
        gradient = np.concatenate([slope.ravel() @ flat, (slope * biased).sum(axis=0)])
        return loss + pulls @ (values - start) ** 2 / 2, gradient + pulls * (values - start)

    fitted = descend(objective, start)
    return fitted[:count], fitted[count:]


def folds(rows: int) -> Iterator[tuple[Mask, Mask]]:
    """Training and held-out rows. Callers keep their rows in random order."""
    fold = np.arange(rows) % FOLDS
    for held in range(min(FOLDS, rows)):
        yield fold != held, fold == held
