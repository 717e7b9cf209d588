"""Finds an urgent matter that is mentioned in passing. Read whole, such a text is about something else."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.sparse.linalg import lsqr

from razbor.deciding.inputs import Floats, Ints
from razbor.deciding.text.ngrams import count_ngrams, weigh
from razbor.deciding.text.ridge import PENALTY

WORDS, STEP = 8, 3
# The passages of calm labels that one fit learns from.
CALM_PASSAGES = 30_000
FOLDS = 3
# The share of calm texts of this many passages, some sixty words, that may raise an alarm.
FALSE_ALARMS, LONG_TEXT_PASSAGES = 0.08, 12
# An unrelated passage scores 0, and one that names the emergency 0.35 or more. A few calm labels that look
# urgent must not raise the alarm above that.
LEAST_SCORES = 0.15, 0.34

_SENTENCE = re.compile(r"[^.!?;\n]+[.!?;]*")
_NOT_BLANK = re.compile(r"\S+")

Span = tuple[int, int]


def spans(text: str, words: int = WORDS, step: int = STEP) -> list[Span]:
    """Where each passage starts and ends: a short sentence, or so many words of a longer one."""
    found = []
    for sentence in _SENTENCE.finditer(text):
        bounds = [word.span() for word in _NOT_BLANK.finditer(text, *sentence.span())]
        for first in range(0, max(len(bounds) - words, 0) + step if bounds else 0, step):
            found.append((bounds[first][0], bounds[min(first + words, len(bounds)) - 1][1]))
    return found or [(0, len(text))]


@dataclass(frozen=True)
class PassageWatch:
    """A linear score on a passage's n-grams, and the score from which it makes its row urgent."""

    weights: Floats
    least: float

    def alarms(self, texts: Sequence[str], rarity: Floats) -> list[tuple[float, Span] | None]:
        """For each text its most urgent passage, with a score of at most 1, if that raises an alarm."""
        found: list[tuple[float, Span] | None] = []
        places = [spans(text) for text in texts]
        for own, scores in zip(
            places, _by_text(_grams(texts, places, rarity) @ self.weights, places), strict=True
        ):
            best = int(scores.argmax())
            found.append((min(float(scores[best]), 1.0), own[best]) if scores[best] >= self.least else None)
        return found


def fit_passage_watch(urgent: Sequence[str], calm: Sequence[str], rarity: Floats) -> PassageWatch:
    """`calm` texts come in random order. Their passages teach what only looks urgent: a lawn is no gas."""
    places: list[list[Span]] = []
    count = 0
    for text in calm:
        places.append(spans(text))
        if (count := count + len(places[-1])) >= CALM_PASSAGES:
            break
    quiet = _grams(calm, places, rarity)
    owners = np.repeat(np.arange(len(places)), [len(own) for own in places])
    alarming = _with_best_passages(urgent, quiet, rarity)
    held_out = np.zeros(count)
    for fold in range(FOLDS):
        held = owners % FOLDS == fold
        held_out[held] = quiet[held] @ _regress(alarming, quiet[~held])
    return PassageWatch(_regress(alarming, quiet), _least_score(held_out, owners))


def _with_best_passages(urgent: Sequence[str], quiet: csr_array, rarity: Floats) -> csr_array:
    """No label says which words of a text are the urgent ones, so a first fit picks them."""
    whole, places = weigh(count_ngrams(urgent), rarity), [spans(text) for text in urgent]
    passages = _grams(urgent, places, rarity)
    scores = _by_text(passages @ _regress(whole, quiet), places)
    starts = np.cumsum([0, *map(len, places[:-1])])
    return csr_array(vstack([whole, passages[starts + [own.argmax() for own in scores]]]))


def _regress(alarming: csr_array, quiet: csr_array) -> Floats:
    rows = csr_array(vstack([alarming, quiet]))
    used, columns = np.unique(rows.indices, return_inverse=True)
    narrow = csr_array((rows.data, columns, rows.indptr), (rows.shape[0], len(used)))
    targets = (np.arange(rows.shape[0]) < alarming.shape[0]).astype(np.float32)
    weights = np.zeros(rows.shape[1], np.float32)
    weights[used] = lsqr(narrow, targets, damp=np.sqrt(PENALTY), atol=1e-3, btol=1e-3)[0]
    return weights


def _least_score(scores: Floats, owners: Ints) -> float:
    """Short calm texts are joined into long ones, since every passage is one more chance of an alarm."""
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    joined = starts[np.unique(starts // LONG_TEXT_PASSAGES, return_index=True)[1]]
    return float(np.clip(np.quantile(np.maximum.reduceat(scores, joined), 1 - FALSE_ALARMS), *LEAST_SCORES))


def _grams(texts: Sequence[str], places: Sequence[list[Span]], rarity: Floats) -> csr_array:
    passages = [text[start:end] for text, own in zip(texts, places, strict=False) for start, end in own]
    return weigh(count_ngrams(passages), rarity)


def _by_text(scores: Floats, places: Sequence[list[Span]]) -> list[Floats]:
    return np.split(scores, np.cumsum([len(own) for own in places[:-1]], dtype=int))
