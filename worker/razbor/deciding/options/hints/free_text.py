"""A column read as text: ridge votes on its n-grams, for subject lines, typos and values that are new."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, vstack

from razbor.deciding.inputs import Floats, Ints, Mask
from razbor.deciding.options.hints.cells import BUCKETS, Cells, fold_ngrams, phrase_of
from razbor.deciding.options.hints.correction import corrected, safe_log, with_pooling
from razbor.deciding.options.hints.counting import UNKNOWN
from razbor.deciding.options.hints.counts import Tally, share
from razbor.deciding.options.hints.weighing import Hint, LabelArrays
from razbor.deciding.text import ngrams
from razbor.deciding.text.ridge import NormalEquations, Ridge

# Holding a group out costs the cube of its size.
MOST_OF_GROUP = 500
CHUNK = 2_048
# By the cosine of its closest example a cell is known, or only like a known one, or says nothing.
KNOWN_COSINE, LEAST_COSINE = 0.999, 0.1
USUALLY_NEW = 0.25
# Brings cosines and votes to the scale of logits.
GAIN = 4.0
# A vote can be zero or less. The outcome then keeps this much of its usual share.
LEAST_RATIO = 0.1
PRIOR = (0.0,) * 5


@dataclass(frozen=True)
class Effort:
    labels: int
    landmarks: int


@dataclass(frozen=True)
class Reading:
    """Arrays by row."""

    votes: Floats  # each outcome's share among like cells, less its usual share
    wording: Floats  # the cosine of each option's words
    nearest: Floats

    def speaks(self, known: bool) -> Mask:
        return np.asarray((self.nearest >= LEAST_COSINE) & ((self.nearest >= KNOWN_COSINE) == known))

    def features(self, rows: Ints, usual: Floats, probabilities: Floats) -> Floats:
        votes = self.votes[rows]
        guess = np.maximum(usual + votes, 0) + LEAST_RATIO * usual
        wording = np.pad(self.wording[rows], ((0, 0), (0, len(usual) - self.wording.shape[1])))
        return with_pooling([GAIN * votes, GAIN * wording, safe_log(guess / usual)], guess, probabilities)


@dataclass(frozen=True)
class Reader:
    rarity: Floats
    landmarks: csr_array  # [buckets, landmarks]; the options' words come first
    options: int
    coefficients: Floats
    usual: Floats


@dataclass(frozen=True)
class TextColumn:
    """Known cells and new ones have their own weights, and None where they did not help."""

    column: int
    reader: Reader
    known_weights: Floats | None
    new_weights: Floats | None
    new_share: float  # of the labels

    def speaks(self, cells: Cells) -> Mask:
        """By row. Where the labels seldom had a new cell, a guess at one is used, and not relied on."""
        speaks = np.zeros(len(cells.codes), bool)
        for known, _, rows, _, _ in self._read(cells):
            speaks[rows] = known or self.new_share >= USUALLY_NEW
        return speaks

    def correct(self, probabilities: Floats, cells: Cells) -> Floats:
        after = probabilities.copy()
        for _, weights, rows, reading, phrases in self._read(cells):
            features = reading.features(phrases, self.reader.usual, probabilities[rows])
            after[rows] = corrected(probabilities[rows], features, weights)
        return after

    def _read(self, cells: Cells) -> Iterator[tuple[bool, Floats, Ints, Reading, Ints]]:
        """For known cells and for new ones: their weights, their rows, and those rows' places in the reading."""
        reader, worded = self.reader, np.flatnonzero(cells.phrase_codes != UNKNOWN)
        if not len(worded):
            return
        phrases, own_phrase = np.unique(cells.phrase_codes[worded], return_inverse=True)
        cosines = _cosines(cells.grams(phrases), reader.rarity, reader.landmarks)
        reading = Reading(cosines @ reader.coefficients, cosines[:, : reader.options], cosines.max(axis=1))
        for known, weights in ((True, self.known_weights), (False, self.new_weights)):
            if weights is not None:
                speaks = reading.speaks(known)[own_phrase]
                yield known, weights, worded[speaks], reading, own_phrase[speaks]


@dataclass(frozen=True)
class ReaderFit:
    reader: Reader
    held_out: Reading  # by judged label

    def hint(self, known: bool | None = None) -> Hint:
        """On the known cells, the new ones or both."""
        speaks = self.held_out.nearest >= LEAST_COSINE if known is None else self.held_out.speaks(known)
        return Hint(
            speaks, lambda rows, before: self.held_out.features(rows, self.reader.usual, before), PRIOR
        )


def fit_reader(
    cells: Cells, codes: Ints, options: Sequence[str], labels: LabelArrays, effort: Effort
) -> ReaderFit:
    """`codes` has each label's phrase, and some label must have one. An option's words are one more example."""
    rows = _teaching(codes, labels)[: effort.labels]
    answers, groups = labels.answers[rows], labels.groups[rows]
    phrases, own_phrase = np.unique(codes[rows], return_inverse=True)
    groups_with = np.bincount(Tally.of(own_phrase, groups).values)
    chosen = np.argsort(-groups_with, kind="stable")[: effort.landmarks]

    words, grams = fold_ngrams([phrase_of(own) for own in options]), cells.grams(phrases)
    rarity = ngrams.rarity(grams)[:BUCKETS].copy()
    points = ngrams.weigh(vstack([words, grams[chosen]], format="csr"), rarity)
    by_bucket = points.T.tocsr()
    among, cosines = (points @ by_bucket).toarray(), _cosines(grams, rarity, by_bucket)

    examples = np.append(answers, np.arange(len(options)))[:, None] == np.arange(labels.outcomes)
    usual = share(examples.sum(axis=0), np.array(len(examples))).astype(np.float32)
    targets = examples - usual
    equations = NormalEquations(among, labels.outcomes)
    equations.add(among[: len(options)], targets[len(rows) :])
    for chunk in _whole_groups(groups):
        equations.add(cosines[own_phrase[chunk]], targets[chunk])
    ridge = Ridge(equations)

    # One row more, which stays silent, stands for the judged labels that were not read.
    votes, wording = (np.zeros((len(rows) + 1, width), np.float32) for width in (len(usual), len(options)))
    nearest, lone = np.zeros(len(rows) + 1), np.flatnonzero(groups_with[chosen] == 1)
    for chunk in _whole_groups(groups):
        kernel = cosines[own_phrase[chunk]]
        votes[chunk] = ridge.held_out(kernel, targets[chunk], groups[chunk])
        wording[chunk] = kernel[:, : len(options)]
        # A phrase that no other group has must look new to its own.
        kernel[:, len(options) + lone] *= own_phrase[chunk, None] != chosen[lone]
        nearest[chunk] = kernel.max(axis=1)
    places = np.full(len(codes), len(rows))
    places[rows] = np.arange(len(rows))
    judged = places[labels.judged]
    reader = Reader(rarity, by_bucket, len(options), ridge.coefficients.astype(np.float32), usual)
    return ReaderFit(reader, Reading(votes[judged], wording[judged], nearest[judged]))


def _teaching(codes: Ints, labels: LabelArrays) -> Ints:
    """The judged labels that have a phrase, then others that add a phrase or an answer to their group."""
    rows = np.concatenate([labels.judged, np.setdiff1d(np.arange(len(codes)), labels.judged)])
    rows = rows[codes[rows] != UNKNOWN]
    rows = rows[np.sort(np.unique(labels.kinds(codes)[rows], return_index=True)[1])]
    by_group = np.argsort(labels.groups[rows], kind="stable")
    groups = labels.groups[rows[by_group]]
    turns = np.arange(len(rows)) - np.searchsorted(groups, groups)
    return np.asarray(rows[np.sort(by_group[turns < MOST_OF_GROUP])])


def _cosines(counts: csr_array, rarity: Floats, landmarks: csr_array) -> Floats:
    return np.asarray((ngrams.weigh(counts, rarity) @ landmarks).toarray())


def _whole_groups(groups: Ints) -> list[Ints]:
    chunks = np.searchsorted(np.sort(groups), groups) // CHUNK
    return [np.flatnonzero(chunks == chunk) for chunk in np.unique(chunks)]
