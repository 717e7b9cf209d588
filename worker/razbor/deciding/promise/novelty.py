"""Tells, with no answers, that a run of texts holds kinds of request that the labels lack.

A text's score adds how much it is like the rest of the run, by a kernel ridge regression that tells the run
from the labels, and how little it is like any option. Were both from one flow, 5% of the run would score above
95% of the labels. What the run has there beyond that is its novelty: about two fifths of its share of new kinds.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import inv
from scipy.sparse import csr_array

from razbor.deciding.inputs import Floats, Ints, Mask
from razbor.deciding.promise.mix import mix_shift
from razbor.deciding.text.duplicates import find_leaders
from razbor.deciding.text.ngrams import count_ngrams, rarity, weigh
from razbor.deciding.text.ridge import PENALTY

# Of the labels, and of a run. With more, only shifts too small to matter would be found.
SAMPLE = 1_000
LEAST_TEXTS = 50
# Enough to tell what a request is about.
READ_CHARACTERS = 1_000
TAIL = 0.05
# Under this, a run differs no more than two sound samples of one task can, and its error stays near the target.
MATTERS = 0.045
# Texts are compared within the option that they look like, so that a snowy week is no novelty. Options with
# fewer labels than this are taken together.
OWN_GROUP_LABELS = 30
# Neighbours' scores move together, which widens the binomial error by about this much.
SPREAD = 1.25
# A quota shifts the mix of options by far more than this share, and than this many standard errors.
OTHER_MIX, OTHER_MIX_ERRORS = 0.1, 4


@dataclass(frozen=True)
class Novelty:
    share: float
    standard_error: float

    def matters(self, standard_errors: float) -> bool:
        return self.share >= max(MATTERS, standard_errors * self.standard_error)


NO_NOVELTY = Novelty(0, 0)


def novelty(
    labelled: Sequence[str], answers: Sequence[str], texts: Sequence[str], *, quota: bool = False
) -> Novelty:
    """If the labels were sampled with a `quota` for each option, another mix of options is novelty too."""
    if min(len(labelled), len(texts)) < LEAST_TEXTS:
        return NO_NOVELTY
    everything = [text[:READ_CHARACTERS] for text in (*labelled, *texts)]
    counts = count_ngrams(everything)
    grams = weigh(counts, rarity(counts))
    # Repeats would give each other away.
    kept = np.unique(find_leaders(everything, grams))
    labels, new = int(np.sum(kept < len(labelled))), int(np.sum(kept >= len(labelled)))
    if min(labels, new) < LEAST_TEXTS:
        return NO_NOVELTY
    kernel = _cosines(grams[kept])
    votes = _votes(kernel, np.unique(np.array(answers)[kept[:labels]], return_inverse=True)[1])
    options = votes.argmax(axis=1)
    if quota:
        shift = Novelty(*mix_shift(options[:labels], options[labels:]))
        if shift.share >= OTHER_MIX and shift.matters(OTHER_MIX_ERRORS):
            return shift
    groups = _groups(options, labels)
    in_run = np.arange(len(kept)) >= labels
    like_run = _held_out(kernel, in_run - _group_means(in_run, groups))[0]
    scores = _standard(like_run, groups) - _standard(votes.max(axis=1), groups)
    in_tail = 0.0
    for group in np.unique(groups[in_run]):
        known = np.sort(scores[~in_run & (groups == group)])
        above = len(known) - np.searchsorted(known, scores[in_run & (groups == group)])
        in_tail += np.clip(TAIL * (len(known) + 1) - above, 0, 1).sum()
    return Novelty(
        float(in_tail / new - TAIL), SPREAD * math.sqrt(TAIL * (1 - TAIL) * (1 / labels + 1 / new))
    )


def _cosines(grams: csr_array) -> Floats:
    """The few n-grams that many texts have make most of the products, and go faster as a dense matrix."""
    used, columns, texts_with = np.unique(grams.indices, return_inverse=True, return_counts=True)
    narrow = csr_array((grams.data, columns, grams.indptr), (grams.shape[0], len(used)))
    common = texts_with > grams.shape[0] // 30
    dense, sparse = narrow[:, common].toarray(), narrow[:, ~common]
    return np.asarray(dense @ dense.T + (sparse @ sparse.T).toarray())


def _held_out(kernel: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """What each row gets from a ridge regression without it, and the coefficients of the one with all."""
    inverse = inv(
        kernel + PENALTY * np.eye(len(kernel), dtype=np.float32), assume_a="pos", check_finite=False
    )
    coefficients = inverse @ targets.astype(np.float32)
    return targets - (coefficients.T / np.diag(inverse)).T, coefficients


def _votes(kernel: Floats, answers: Ints) -> Floats:
    labels = len(answers)
    own, coefficients = _held_out(kernel[:labels, :labels], np.eye(answers.max() + 1)[answers])
    return np.concatenate([own, kernel[labels:, :labels] @ coefficients])


def _groups(options: Ints, labels: int) -> Ints:
    common = np.bincount(options[:labels], minlength=options.max() + 1) >= OWN_GROUP_LABELS
    return np.unique(np.where(common[options], options, -1), return_inverse=True)[1]


def _group_means(values: Floats | Mask, groups: Ints) -> Floats:
    return np.asarray((np.bincount(groups, values) / np.bincount(groups))[groups])


def _standard(values: Floats, groups: Ints) -> Floats:
    centred = values - _group_means(values, groups)
    return np.asarray(centred / max(centred.std(), 1e-9))
