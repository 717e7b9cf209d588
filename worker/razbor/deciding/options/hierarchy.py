"""A tree of options, on arrays. Nodes are numbered: the leaves, the branches, then "none of these" if it is learned."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from razbor.deciding.inputs import Floats, Ints, Mask

# Where hardly a label goes below a branch, nothing has checked the model's choice of a leaf. It gets this much of
# the branch's probability to hand out, and the leaves share the rest evenly.
UNCHECKED_SHARE = 1 / 3
LEAST_CHECKING_LABELS = 5


@dataclass(frozen=True)
class Hierarchy:
    paths: Ints  # [nodes, levels], from the top; a node stands for itself on the levels below it
    outcomes: Ints  # the nodes that have a probability: the leaves, and "none of these"
    labels: Floats  # by node: how many name it

    @staticmethod
    def of(paths: Ints, leaves: int, answers: Ints) -> "Hierarchy":
        none, outcomes = len(paths), np.arange(leaves)
        if (answers == none).any():
            paths, outcomes = np.vstack([paths, np.full(paths.shape[1], none)]), np.append(outcomes, none)
        return Hierarchy(paths, outcomes, np.bincount(answers, minlength=len(paths)).astype(np.float32))

    @property
    def upper_levels(self) -> range:
        return range(self.paths.shape[1] - 1)

    def allowed(self, answers: Ints) -> Mask:
        """[labels, outcomes]: which outcomes each label's node holds."""
        levels = (self.paths[answers] != answers[:, None]).sum(axis=1)
        return np.asarray(self.paths[self.outcomes].T.astype(np.int16)[levels] == answers[:, None])

    def pooled(self, values: Floats, level: int, join: np.ufunc = np.add) -> Floats:
        """From [rows, nodes] to [rows, outcomes]: joined over all of the outcome's branch on this level."""
        order, starts, branches = self._branches[level]
        return np.asarray(join.reduceat(values[:, order], starts, axis=1)[:, branches])

    def inherited(self, values: Floats, join: np.ufunc = np.add) -> Floats:
        """Likewise, joined over the outcome's ancestors themselves. Zero if it has none."""
        joined = np.zeros((len(values), len(self.outcomes)), values.dtype)
        for above in self.paths[self.outcomes, :-1].T:
            join(joined, values[:, above] * (above != self.outcomes), out=joined)
        return joined

    def sizes(self, level: int) -> Floats:
        """By outcome: how many outcomes its branch on this level has."""
        above = self.paths[self.outcomes, level]
        return np.asarray(np.bincount(above)[above], np.float32)

    def hedged(self, probabilities: Floats) -> Floats:
        """Unsure of the leaf wherever the labels stop at its branch. Those branches keep their probabilities."""
        # A temperature has no column for "none of these".
        known = slice(probabilities.shape[1])
        for level, unchecked in self._unchecked:
            by_node = np.zeros((len(probabilities), len(self.paths)))
            by_node[:, self.outcomes[known]] = probabilities
            even = (self.pooled(by_node, level) / self.sizes(level))[:, known]
            hedged = even + UNCHECKED_SHARE * (probabilities - even)
            probabilities = np.where(unchecked[known], hedged, probabilities)
        return probabilities

    @cached_property
    def _branches(self) -> list[tuple[Ints, Ints, Ints]]:
        """By level: the nodes sorted by branch, where each branch starts, and each outcome's branch."""
        found: list[tuple[Ints, Ints, Ints]] = []
        for above in self.paths.T:
            order = np.argsort(above, kind="stable")
            branches, starts = np.unique(above[order], return_index=True)
            found.append((order, starts, np.searchsorted(branches, above[self.outcomes])))
        return found

    @cached_property
    def _unchecked(self) -> list[tuple[int, Mask]]:
        """By level, the outcomes under a branch that labels name, and hardly any lies below."""
        found = []
        for level in self.upper_levels:
            above = self.paths[self.outcomes, level]
            own, within = self.labels[above], self.pooled(self.labels[None], level)[0]
            if (
                unchecked := (above != self.outcomes)
                & (within - own < np.minimum(own, LEAST_CHECKING_LABELS))
            ).any():
                found.append((level, unchecked))
        return found
