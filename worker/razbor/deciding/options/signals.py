"""Cheap signals about each option of a text, learned from the labels."""

from dataclasses import dataclass

import numpy as np

from razbor.deciding.inputs import Floats, Ints, OptionWords, Texts
from razbor.deciding.text.duplicates import find_leaders
from razbor.deciding.text.ridge import NormalEquations, Ridge
from razbor.deciding.text.space import Landmarks, Points, Space, fit_space

# These two bound the size of a calibration and the cost of a row.
LANDMARKS = 4_096
LANDMARK_NGRAMS = 2_500_000
# More held-out rows than this would barely move the stacker or the threshold.
HELD_OUT = 10_000
CHUNK = 1_024
SHARPNESS = 1.5


@dataclass(frozen=True)
class Evidence:
    """Arrays of [rows, outcomes, ...]. A view is the n-grams, or the vectors of one depth."""

    votes: Floats  # by kernel; the last kernel joins the views
    nearest: Floats  # by view: the cosine of the outcome's closest example
    wording: Floats  # by view: the cosine of the option's own words
    examples: Floats  # how many labels the outcome has

    @property
    def familiarity(self) -> Floats:
        """How like the labels each row is. Probabilities cannot tell: they add up to one for any text."""
        return np.asarray(self.votes[..., -1].max(axis=1) + 2 * self.nearest.max(axis=1).mean(axis=1))


@dataclass(frozen=True)
class Signals:
    space: Space
    landmarks: Landmarks  # sorted by answer; an option's words come before its examples
    starts: Ints  # the first landmark of each outcome
    options: int
    coefficients: Floats  # [kernels, landmarks, outcomes]
    examples: Floats

    def evidence(self, texts: Texts) -> Evidence:
        cosines = self.landmarks.cosines(self.space.place(texts))
        votes = [kernel @ own for kernel, own in zip(_kernels(cosines), self.coefficients, strict=True)]
        examples = np.broadcast_to(self.examples, votes[0].shape)
        return Evidence(np.stack(votes, axis=-1), *self.closeness(cosines), examples)

    def closeness(self, cosines: list[Floats]) -> tuple[Floats, Floats]:
        nearest = np.stack([np.maximum.reduceat(view, self.starts, axis=1) for view in cosines], axis=-1)
        wording = np.stack([view[:, self.starts] for view in cosines], axis=-1)
        # "None of these" has no words.
        wording[:, self.options :] = wording[:, : self.options].mean(axis=1, keepdims=True)
        return nearest, wording


def fit_signals(texts: Texts, answers: Ints, options: OptionWords) -> tuple[Signals, Ints, Ints, Evidence]:
    """The signals, each row's group of near-duplicates, the leaders of groups, and held-out evidence on those.

    The rows must come in random order. Each option's words count as one more example of it.
    """
    space, points = fit_space(_with_words(texts, options))
    labels, words = len(texts), np.arange(len(options.words))
    groups = np.concatenate([find_leaders(texts.texts, points.grams[:labels]), labels + words])
    answers = np.concatenate([answers, words])
    outcomes = int(answers.max()) + 1
    # One row of each answer stands for a group.
    kept = np.sort(np.unique(groups * outcomes + answers, return_index=True)[1])
    chosen = _choose_landmarks(points, answers, np.concatenate([labels + words, kept[kept < labels]]))
    landmarks = Landmarks.of(points.take(chosen))
    targets = np.eye(outcomes, dtype=np.float32)[answers]
    ridges = _fit_ridges(landmarks, points, chosen, kept, targets)
    signals = Signals(
        space,
        landmarks,
        np.searchsorted(answers[chosen], np.arange(outcomes)),
        len(words),
        np.array([ridge.coefficients for ridge in ridges], np.float32, order="C"),
        targets[kept[kept < labels]].sum(axis=0),
    )
    leaders = np.unique(groups[:labels])[:HELD_OUT]
    parts = []
    for chunk in _chunks(leaders):
        members = kept[np.isin(groups[kept], chunk)]
        leads = groups[members] == members
        cosines = landmarks.cosines(points.take(members))
        votes = [
            ridge.held_out(kernel, targets[members], groups[members])[leads]
            for ridge, kernel in zip(ridges, _kernels(cosines), strict=True)
        ]
        others = [view[leads] * (chunk[:, None] != groups[chosen]) for view in cosines]
        # The same for every row. A count that is one short for the row's own answer would give that away.
        examples = np.broadcast_to(signals.examples, votes[0].shape)
        parts.append((np.stack(votes, axis=-1).astype(np.float32), *signals.closeness(others), examples))
    return signals, groups[:labels], leaders, Evidence(*map(np.concatenate, zip(*parts, strict=True)))


def _kernels(cosines: list[Floats]) -> list[Floats]:
    if len(cosines) == 1:
        return cosines
    by_grams, *by_depth = cosines
    deepest, all_depths = (np.exp(SHARPNESS * (own - 1)) for own in (by_depth[-1], np.mean(by_depth, axis=0)))
    return [by_grams, deepest, by_grams + all_depths]


def _fit_ridges(
    landmarks: Landmarks, points: Points, chosen: Ints, rows: Ints, targets: Floats
) -> list[Ridge]:
    among = _kernels(landmarks.cosines(points.take(chosen)))
    equations = [NormalEquations(kernel, targets.shape[1]) for kernel in among]
    for chunk in _chunks(rows):
        for own, kernel in zip(equations, _kernels(landmarks.cosines(points.take(chunk))), strict=True):
            own.add(kernel, targets[chunk])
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


def _chunks(rows: Ints) -> list[Ints]:
    return [rows[start : start + CHUNK] for start in range(0, len(rows), CHUNK)]
