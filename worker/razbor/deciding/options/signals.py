"""Cheap signals about each option of a text, learned from the labels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from razbor.contracts import limits
from razbor.deciding.inputs import Floats, Ints, Mask, OptionWords, Texts, chunks
from razbor.deciding.options import prototypes
from razbor.deciding.options.hierarchy import Hierarchy
from razbor.deciding.softmax import FOLDS
from razbor.deciding.text.duplicates import find_leaders
from razbor.deciding.text.ridge import NormalEquations, Ridge
from razbor.deciding.text.space import Landmarks, Points, Space, fit_space

# These two bound the size of a calibration and the cost of a row.
LANDMARKS = 4_096
LANDMARK_NGRAMS = 2_500_000
# Landmarks times options. Past this, prototypes take their place.
COEFFICIENTS = 2_000_000
# More held-out rows than this would barely move the stacker or the threshold.
HELD_OUT = 10_000
# Bounds the memory of their evidence, which has a cell for each row and option.
HELD_OUT_CELLS = 12_000_000
CHUNK = 1_024
SHARPNESS = 1.5

_Parts = Iterator[tuple[Ints, "Evidence"]]


@dataclass(frozen=True)
class Evidence:
    """Arrays of [rows, outcomes, ...], or of a tree's nodes. A view is the n-grams, or the vectors of one depth."""

    votes: Floats  # by kernel; the last kernel joins the views
    nearest: Floats  # by view: the cosine of the outcome's closest example, or of its centroid
    wording: Floats  # by view: the cosine of the option's own words
    examples: Floats  # how many labels the outcome has
    hierarchy: Hierarchy | None = None

    @property
    def familiarity(self) -> Floats:
        """How like the labels each row is. Probabilities cannot tell: they add up to one for any text."""
        # A text may be vague about its leaf, and still be a usual one.
        votes = self.votes[..., -1] if self.hierarchy is None else self.branch_votes(0)
        return np.asarray(votes.max(axis=1) + 2 * self.nearest.max(axis=1).mean(axis=1))

    def branch_votes(self, level: int) -> Floats:
        """By outcome, for its branch. A regression is linear, so this is what one on that level would say."""
        assert self.hierarchy is not None
        return self.hierarchy.pooled(self.votes[..., -1], level)

    def take(self, rows: slice) -> "Evidence":
        arrays = self.votes[rows], self.nearest[rows], self.wording[rows], self.examples[rows]
        return Evidence(*arrays, self.hierarchy)


@dataclass(frozen=True)
class Signals:
    """With very many options, the landmarks are prototypes, and `voters` take the place of the `coefficients`."""

    space: Space
    landmarks: Landmarks  # sorted by answer; an option's words come before its examples
    starts: Ints  # the first landmark of each outcome
    options: int  # those with words, a tree's branches too
    coefficients: Floats  # [kernels, landmarks, outcomes]
    examples: Floats
    voters: Landmarks | None = None
    hierarchy: Hierarchy | None = None

    def evidence(self, texts: Texts) -> Evidence:
        return self.evidence_at(self.space.place(texts))

    def evidence_at(self, points: Points) -> Evidence:
        cosines = self.landmarks.cosines(points)
        if self.voters is not None:
            return self.evidence_of([prototypes.votes(self.voters, points)], cosines)
        kernels = zip(_kernels(cosines), self.coefficients, strict=True)
        return self.evidence_of([kernel @ own for kernel, own in kernels], cosines)

    def evidence_of(self, votes: list[Floats], cosines: list[Floats]) -> Evidence:
        if self.voters is None:
            nearest = np.stack([np.maximum.reduceat(view, self.starts, axis=1) for view in cosines], axis=-1)
            wording = np.stack([view[:, self.starts] for view in cosines], axis=-1)
        else:
            nearest, wording = (np.stack([view[:, own::2] for view in cosines], axis=-1) for own in (1, 0))
        # "None of these" has no words.
        wording[:, self.options :] = wording[:, : self.options].mean(axis=1, keepdims=True)
        # The same for every row. A count that is one short for a held-out row's answer would give that away.
        examples = np.broadcast_to(self.examples, votes[0].shape)
        return Evidence(
            np.stack(votes, axis=-1, dtype=np.float32), nearest, wording, examples, self.hierarchy
        )


@dataclass(frozen=True)
class _Examples:
    """The labels, then each option's words."""

    space: Space
    points: Points
    answers: Ints
    groups: Ints
    kept: Ints  # one row of each answer stands for a group
    words: Ints
    hierarchy: Hierarchy | None

    @property
    def labels(self) -> Ints:
        return np.asarray(self.kept[self.kept < self.words[0]])

    @property
    def outcomes(self) -> int:
        return int(self.answers.max()) + 1

    def signals(
        self, landmarks: Landmarks, starts: Ints, ridges: list[Ridge], voters: Landmarks | None
    ) -> Signals:
        coefficients = np.array([ridge.coefficients for ridge in ridges], np.float32, order="C")
        counts = np.bincount(self.answers[self.labels], minlength=self.outcomes).astype(np.float32)
        return Signals(
            self.space, landmarks, starts, len(self.words), coefficients, counts, voters, self.hierarchy
        )


def fit_signals(texts: Texts, answers: Ints, options: OptionWords) -> tuple[Signals, Ints, Ints, Evidence]:
    """The signals, each row's group of near-duplicates, the leaders of groups, and held-out evidence on those.

    The rows must come in random order. Each option's words count as one more example of it.
    """
    large = options.paths is not None or options.leaves > limits.ROW_OPTIONS
    labels, words = len(texts), np.arange(len(options.words))
    # Rebound at each step, so that no more copies of the vectors are alive than must be.
    texts = _with_words(texts, options)
    space, points = fit_space(texts, self_counting=large)
    texts = Texts(texts.texts[:labels], None)
    hierarchy = None if options.paths is None else Hierarchy.of(options.paths, options.leaves, answers)
    groups = np.concatenate([find_leaders(texts.texts, points.grams[:labels]), labels + words])
    answers = np.concatenate([answers, words])
    kept = np.sort(np.unique(groups * (answers.max() + 1) + answers, return_index=True)[1])
    examples = _Examples(space, points, answers, groups, kept, labels + words, hierarchy)
    leaders = np.unique(groups[:labels])[: min(HELD_OUT, HELD_OUT_CELLS // len(words))]
    fit = _with_landmarks if min(len(kept), LANDMARKS) * len(words) <= COEFFICIENTS else _with_prototypes
    signals, parts = fit(examples, leaders)
    return signals, groups[:labels], leaders, _gathered(signals, len(leaders), parts)


def _with_landmarks(examples: _Examples, leaders: Ints) -> tuple[Signals, _Parts]:
    points, answers, groups, kept = examples.points, examples.answers, examples.groups, examples.kept
    chosen = _choose_landmarks(points, answers, np.concatenate([examples.words, examples.labels]))
    landmarks = Landmarks.of(points.take(chosen))
    targets = answers[:, None] == np.arange(examples.outcomes)
    ridges = _fit_ridges(landmarks, points, chosen, kept, targets)
    starts = np.searchsorted(answers[chosen], np.arange(examples.outcomes))
    signals = examples.signals(landmarks, starts, ridges, None)

    def held_out(chunk: Ints) -> Evidence:
        members = kept[np.isin(groups[kept], chunk)]
        leads = groups[members] == members
        cosines = landmarks.cosines(points.take(members))
        votes = [
            ridge.held_out(kernel, targets[members].astype(np.float32), groups[members])[leads]
            for ridge, kernel in zip(ridges, _kernels(cosines), strict=True)
        ]
        return signals.evidence_of(
            votes, [view[leads] * (chunk[:, None] != groups[chosen]) for view in cosines]
        )

    return signals, ((places, held_out(leaders[places])) for places in chunks(np.arange(len(leaders)), CHUNK))


def _with_prototypes(examples: _Examples, leaders: Ints) -> tuple[Signals, _Parts]:
    """Voters are cut down to their heaviest n-grams, so only fits without a row can say what it would get."""

    def fit(left_out: Ints) -> Signals:
        rows = examples.kept[~np.isin(examples.groups[examples.kept], left_out)]
        landmarks, voters = prototypes.fit_prototypes(examples.points, examples.answers, rows, examples.words)
        return examples.signals(landmarks, 2 * np.arange(examples.outcomes), [], voters)

    def held_out() -> _Parts:
        # As few fits as leave out no more than a fold's share of the labels.
        count = min(math.ceil(FOLDS * len(leaders) / len(examples.labels)), len(leaders))
        for fold in range(count):
            signals = fit(leaders[fold::count])
            for places in chunks(np.arange(fold, len(leaders), count)):
                yield places, signals.evidence_at(examples.points.take(leaders[places]))

    return fit(leaders[:0]), held_out()


def _gathered(signals: Signals, rows: int, parts: _Parts) -> Evidence:
    arrays: list[Floats] = []
    for places, part in parts:
        found = part.votes, part.nearest, part.wording
        arrays = arrays or [np.empty((rows, *own.shape[1:]), np.float32) for own in found]
        for whole, own in zip(arrays, found, strict=True):
            whole[places] = own
    votes, nearest, wording = arrays
    return Evidence(
        votes, nearest, wording, np.broadcast_to(signals.examples, votes.shape[:2]), signals.hierarchy
    )


def _kernels(cosines: list[Floats]) -> list[Floats]:
    if len(cosines) == 1:
        return cosines
    by_grams, *by_depth = cosines
    deepest, all_depths = (np.exp(SHARPNESS * (own - 1)) for own in (by_depth[-1], np.mean(by_depth, axis=0)))
    return [by_grams, deepest, by_grams + all_depths]


def _fit_ridges(landmarks: Landmarks, points: Points, chosen: Ints, rows: Ints, targets: Mask) -> list[Ridge]:
    among = _kernels(landmarks.cosines(points.take(chosen)))
    equations = [NormalEquations(kernel, targets.shape[1]) for kernel in among]
    for chunk in chunks(rows, CHUNK):
        for own, kernel in zip(equations, _kernels(landmarks.cosines(points.take(chunk))), strict=True):
            own.add(kernel, targets[chunk].astype(np.float32))
    return [Ridge(own) for own in equations]


def _choose_landmarks(points: Points, answers: Ints, rows: Ints) -> Ints:
    """As many of `rows` as fit, sorted by answer. Rare answers get more than their share."""
    own = answers[rows]
    turn = np.zeros(len(rows))
    for answer, count in enumerate(np.bincount(own)):
        turn[own == answer] = np.arange(count) / np.sqrt(count)
    rows = rows[np.argsort(turn, kind="stable")][:LANDMARKS]
    fits = np.cumsum(np.diff(points.grams.indptr)[rows]) <= LANDMARK_NGRAMS
    return rows[fits][np.argsort(answers[rows[fits]], kind="stable")]


def _with_words(texts: Texts, options: OptionWords) -> Texts:
    if texts.vectors is None or options.vectors is None:
        return Texts([*texts.texts, *options.words], None)
    return Texts([*texts.texts, *options.words], np.concatenate([texts.vectors, options.vectors]))
