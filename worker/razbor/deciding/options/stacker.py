"""Joins the signals into probabilities. Its weights are shared between options, however many or rare."""

from dataclasses import dataclass

import numpy as np

from razbor.deciding.inputs import Answers, Floats, OptionWords
from razbor.deciding.options.hierarchy import Hierarchy
from razbor.deciding.options.network import Network, fit_network
from razbor.deciding.options.signals import Evidence
from razbor.deciding.softmax import fit_linear, folds, log_softmax, times_allowed

# Brings cosines and votes to the scale of logits.
GAIN = 4.0
PULL = 8.0
BIAS_PULL = 20.0
# Strong enough that a few dozen labels leave the linear model as it is. In a tree the network has more inputs.
NETWORK_PULL, TREE_NETWORK_PULL = 13.0, 22.0
# Labels say that an option with no example never comes, but somebody offered it, perhaps only today.
# Such options share this many times their learned odds on top.
UNSEEN_ODDS = 4.0
# Cells of [rows, outcomes]. The weights are shared, so a few thousand rows fit them however many options there are.
FITTED_CELLS = 4_000_000
CELLS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Stacker:
    levels: int  # of a scale; 0 if the options have no order
    weights: Floats
    biases: Floats
    network: Network
    head_start: Floats

    def log_probabilities(self, evidence: Evidence) -> Floats:
        rows, width = evidence.votes.shape[:2]
        step = CELLS_AT_ONCE // width
        parts = (evidence.take(slice(start, start + step)) for start in range(0, rows, step))
        return np.concatenate([self.join(_features(own, self.levels)) for own in parts])

    def join(self, features: Floats) -> Floats:
        linear = log_softmax(features @ self.weights.astype(np.float32) + self.biases)
        return log_softmax(self.network.corrected(features, linear) + self.head_start)


def cross_fit_stacker(
    evidence: Evidence, answers: Answers, options: OptionWords, seed: int
) -> tuple[Stacker, Floats]:
    """The fit, and out-of-fold log-probabilities of all rows."""
    levels = len(options.words) if options.ordered else 0
    fitted = min(len(answers), FITTED_CELLS // options.leaves)
    features, prior = _features(evidence.take(slice(fitted)), levels), _prior(evidence)
    prior = np.pad(prior, (0, features.shape[2] - len(prior)))
    examples = evidence.examples[
        0, slice(None) if evidence.hierarchy is None else evidence.hierarchy.outcomes
    ]
    unseen = examples + times_allowed(answers, len(examples)) == 0
    head_start = np.log1p(UNSEEN_ODDS * unseen / max(unseen.sum(), 1))

    pull = NETWORK_PULL if evidence.hierarchy is None else TREE_NETWORK_PULL

    def fit(own: Floats, answers: Answers) -> Stacker:
        everywhere, offsets = np.ones(own.shape[:2], bool), np.zeros(own.shape[:2], np.float32)
        weights, biases = fit_linear(own, offsets, everywhere, answers, prior, PULL, BIAS_PULL)
        linear = log_softmax(own @ weights.astype(np.float32) + biases)
        return Stacker(levels, weights, biases, fit_network(own, linear, answers, seed, pull), head_start)

    stacker = fit(features, answers[:fitted])
    held_out = np.zeros((len(answers), features.shape[1]))
    for train, held in folds(fitted):
        if train.any():
            held_out[:fitted][held] = fit(features[train], answers[:fitted][train]).join(features[held])
    if fitted < len(answers):
        held_out[fitted:] = stacker.log_probabilities(evidence.take(slice(fitted, None)))
    return stacker, log_softmax(held_out)


def _features(evidence: Evidence, levels: int) -> Floats:
    outcomes = slice(None) if evidence.hierarchy is None else evidence.hierarchy.outcomes
    vote = evidence.votes[:, outcomes, -1]
    frequency = np.log1p(evidence.examples[:1, outcomes])
    signals = (evidence.votes, evidence.nearest, evidence.wording)
    found = [GAIN * own[:, outcomes, source] for own in signals for source in range(own.shape[2])]
    # Ridge regression shrinks a rare option's votes more than a common one's.
    found += [frequency, 2 * vote * (frequency - frequency.mean())]
    if levels:
        found += _order_features(vote, levels)
    if evidence.hierarchy is not None:
        found += _tree_features(evidence, evidence.hierarchy)
    return np.stack(np.broadcast_arrays(*found), axis=-1, dtype=np.float32)


def _tree_features(evidence: Evidence, tree: Hierarchy) -> list[Floats]:
    """What speaks for a leaf's branch on each level, and what the labels that stop above the leaf say."""
    nearest, examples = evidence.nearest.mean(axis=2), evidence.examples[:1]
    found = [
        GAIN * tree.inherited(evidence.votes[..., -1]),
        GAIN * tree.inherited(nearest, np.maximum),
        np.log1p(tree.inherited(examples)),
    ]
    for level in tree.upper_levels:
        found += [
            GAIN * evidence.branch_votes(level),
            GAIN * tree.pooled(nearest, level, np.maximum),
            np.log1p(tree.pooled(examples, level)),
            np.log(tree.sizes(level))[None],
        ]
    return found


def _order_features(vote: Floats, levels: int) -> list[Floats]:
    """The votes for the neighbouring levels, and the distance from the level that the votes average to."""
    places = np.linspace(-1, 1, levels)
    padded = np.pad(vote[:, :levels], ((0, 0), (1, 1)), mode="edge")
    distance = places - (vote[:, :levels] @ places)[:, None]
    return [
        np.pad(GAIN * own, ((0, 0), (0, vote.shape[1] - levels)))
        for own in ((padded[:, 2:] + padded[:, :-2]) / 2, -(distance**2))
    ]


def _prior(evidence: Evidence) -> Floats:
    """What a handful of labels starts from: each kind of signal counts, shared evenly by its sources."""
    kinds = ((evidence.votes, 2.0), (evidence.nearest, 1.2), (evidence.wording, 1.2))
    prior = [np.full(own.shape[2], total / own.shape[2]) for own, total in kinds]
    if evidence.hierarchy is not None:
        # Laid out as the features are: the counts, the labels that stop above the leaf, then each level.
        upper = len(evidence.hierarchy.upper_levels)
        prior += [np.zeros(2), np.array([1.0, 0.5, 0]), np.tile([0.6 / upper, 0.3 / upper, 0, 0], upper)]
    return np.concatenate(prior)
