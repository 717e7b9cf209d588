"""An opinion of every label from all the others. Memory grows with the texts, and not with texts times answers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, vstack

from razbor.deciding.inputs import Floats, Ints, Texts
from razbor.deciding.softmax import descend, log_softmax
from razbor.deciding.text.ngrams import count_ngrams, rarity
from razbor.deciding.text.ridge import NormalEquations, Ridge
from razbor.deciding.text.space import Landmarks, Points, Space

LANDMARKS = 4_096
CHUNK = 1_024
_SHARPNESS = 1.5
# The labels that turn votes into probabilities, and what a handful of them starts from.
_SCALING_ROWS = 3 * CHUNK
_PRIOR, _PULL = np.array([6.0, 6.0, 0.3]), 0.5
# So that the few labels that are plainly wrong do not make every opinion timid.
_STRAY_SHARE = 0.05


@dataclass(frozen=True)
class Opinions:
    """Arrays are by label."""

    support: Floats
    """The probability of its own answer."""
    rival: Ints
    """The likeliest answer that contradicts it."""
    confidence: Floats
    """The rival's probability."""

    @property
    def disputed(self) -> Ints:
        """The labels whose rival is likelier than their own answer, the likeliest to be wrong first."""
        order = np.argsort(self.support, kind="stable")
        return order[self.confidence[order] > self.support[order]]


def opinions_of(
    texts: Texts,
    answers: Ints,
    agreeing: csr_array,
    clues: Sequence[Sequence[str]] = (),
    done: Callable[[float], None] = lambda _: None,
) -> Opinions:
    """`agreeing` is [answers, answers]: those that do not contradict each other. `clues` are by column and label."""
    order = np.random.default_rng(0).permutation(len(answers))
    answers = answers[order]
    codes = np.array([np.unique(column, return_inverse=True)[1][order] for column in clues])
    chunks = _held_out(_points(texts.take(order)), codes, answers, agreeing.shape[0], done)
    first = [own for _, own in zip(range(0, _SCALING_ROWS, CHUNK), chunks, strict=False)]
    weights = _fit_weights(np.concatenate([own for _, own in first]), answers)
    found = Opinions(np.zeros(len(order)), np.zeros(len(order), int), np.zeros(len(order)))
    for part in (first, chunks):
        for rows, features in part:
            shares = np.exp(log_softmax((features @ weights).astype(np.float64)))
            agrees, places = agreeing[answers[rows]].toarray() > 0, order[rows]
            others = np.where(agrees, 0, shares)
            found.support[places] = (shares * agrees).sum(axis=1)
            found.rival[places], found.confidence[places] = others.argmax(axis=1), others.max(axis=1)
    return found


def _chunks(count: int) -> list[Ints]:
    return [np.arange(start, min(start + CHUNK, count)) for start in range(0, count, CHUNK)]


def _points(texts: Texts) -> Points:
    """Counted in parts: all at once would take several times the memory."""
    counts = vstack([count_ngrams(texts.take(rows).texts) for rows in _chunks(len(texts))], format="csr")
    vectors = texts.vectors
    centre = None if vectors is None else (vectors / np.linalg.norm(vectors, axis=-1)[..., None]).mean(axis=0)
    return Space(rarity(counts), centre).place_counted(counts, vectors)


def _held_out(
    points: Points, clues: Ints, answers: Ints, outcomes: int, done: Callable[[float], None]
) -> Iterator[tuple[Ints, Floats]]:
    """Rows, with [rows, answers, 3] as if each row were not there: a vote, a likeness and a frequency.

    The likeness, to all of an answer's texts, helps where there are too many answers for the landmarks.
    """
    total, chosen = len(answers), np.arange(min(len(answers), LANDMARKS))
    landmarks = Landmarks.of(points.take(chosen))

    def kernel(rows: Ints) -> Floats:
        by_grams, *by_depth = landmarks.cosines(points.take(rows))
        alike = by_grams + (np.exp(_SHARPNESS * (np.mean(by_depth, axis=0) - 1)) if by_depth else 0)
        if not len(clues):
            return np.asarray(alike)
        same = np.mean([column[rows, None] == column[chosen] for column in clues], axis=0, dtype=np.float32)
        return np.asarray(alike * (1 + same) / 2 + same)

    targets = csr_array((np.ones(total, np.float32), (np.arange(total), answers)), (total, outcomes))
    equations = NormalEquations(kernel(chosen), outcomes)
    for rows in _chunks(total):
        equations.add(kernel(rows), targets[rows])
        done(rows[-1] / total / 2)
    ridge, sums = Ridge(equations), (targets.T.tocsr() @ points.grams)
    squares, by_gram = sums.power(2).sum(axis=1), sums.T.tocsr()
    for rows in _chunks(total):
        own = targets[rows].toarray()
        votes = ridge.held_out(kernel(rows), own, np.arange(len(rows)))
        products = (points.grams[rows] @ by_gram).toarray()
        likeness = (products - own) / np.sqrt(np.maximum(squares + own * (1 - 2 * products), 0.5))
        frequency = np.log(np.bincount(answers, minlength=outcomes) - own + 0.5)
        done((1 + rows[-1] / total) / 2)
        yield rows, np.stack([votes, likeness, frequency], axis=-1, dtype=np.float32)


def _fit_weights(features: Floats, answers: Ints) -> Floats:
    given = np.arange(len(features)), answers[: len(features)]

    def objective(weights: Floats) -> tuple[float, Floats]:
        shares = np.exp(np.maximum(log_softmax(features @ weights.astype(np.float32)), -60))
        likelihood = shares[given] + _STRAY_SHARE / features.shape[1]
        expected = (shares[:, None] @ features)[:, 0]
        slope = (shares[given] / likelihood) @ (expected - features[given])
        loss = -np.log(likelihood).sum(dtype=np.float64) + _PULL * ((weights - _PRIOR) ** 2).sum() / 2
        return float(loss), slope + _PULL * (weights - _PRIOR)

    return descend(objective, _PRIOR, lowest=0)
