"""What the log-probabilities of a value's tokens say of it."""

from collections.abc import Sequence

import numpy as np

from razbor.deciding.inputs import Floats

# The published eight come first.
FEATURES = (
    "tokens",
    "least top probability",
    "mean top probability",
    "spread of the top log-probability",
    "tenth percentile of the top log-probability",
    "least gap to the runner-up",
    "mean entropy",
    "most entropy",
    "mean probability",
    "least log-odds",
    "log-odds of the whole value",
    "first log-odds",
    "log-odds of ending there",
    "share not sampled from the top",
)
PUBLISHED = 8
MEAN_PROBABILITY = FEATURES.index("mean probability")
# Servers write -9999 for "very unlikely", and exactly 0 for what rounding has made certain.
_LOWEST, _HIGHEST = -20.0, -1e-7


def token_features(logprobs: Floats, values: Sequence[Sequence[Sequence[int]]]) -> Floats:
    """`logprobs` is [tokens, sampled and then likeliest]. A value is runs of tokens: first, stop, and closing."""
    if not values:
        return np.zeros((0, len(FEATURES)))
    first, stop, closing = np.array([run for runs in values for run in runs]).T
    sizes, first_runs = stop - first, np.cumsum([0, *map(len, values[:-1])])
    lengths = np.add.reduceat(sizes, first_runs)
    starts = np.cumsum(lengths) - lengths
    logs = np.clip(np.nan_to_num(logprobs.astype(np.float64), nan=_LOWEST), _LOWEST, _HIGHEST)
    own = logs[np.repeat(first - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())]
    sampled, top, shares = own[:, 0], own[:, 1], np.exp(own[:, 1:])
    entropy = -(shares * own[:, 1:]).sum(axis=1)

    def mean(series: Floats) -> Floats:
        return np.asarray(np.add.reduceat(series, starts) / lengths)

    def least(series: Floats) -> Floats:
        return np.minimum.reduceat(series, starts)

    ranked = top[np.lexsort((top, np.repeat(np.arange(len(values)), lengths)))]
    return np.column_stack(
        [
            np.log(lengths),
            least(shares[:, 0]),
            mean(shares[:, 0]),
            np.sqrt(np.maximum(mean(top**2) - mean(top) ** 2, 0)),
            np.interp(starts + 0.1 * (lengths - 1), np.arange(len(ranked)), ranked),
            least(shares[:, 0] - shares[:, 1]),
            mean(entropy),
            -least(-entropy),
            mean(np.exp(sampled)),
            _log_odds(least(sampled)),
            _log_odds(np.maximum(mean(sampled) * lengths, _LOWEST)),
            _log_odds(sampled[starts]),
            _log_odds(np.minimum.reduceat(logs[closing, 0], first_runs)),
            mean((sampled < top - 1e-4).astype(np.float64)),
        ]
    )


def _log_odds(logs: Floats) -> Floats:
    return np.asarray(logs - np.log(-np.expm1(logs)))
