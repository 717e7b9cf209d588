"""Texts as points, and their cosines to a fixed set of landmarks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, vstack

from razbor.deciding.inputs import Floats, Ints, Texts, chunks
from razbor.deciding.text.ngrams import count_ngrams, rarity, weigh


@dataclass(frozen=True)
class Points:
    """Unit-length n-gram weights and, with an embedder, unit-length vectors."""

    grams: csr_array
    vectors: Floats | None

    @staticmethod
    def joined(parts: Sequence["Points"]) -> "Points":
        vectors = [part.vectors for part in parts if part.vectors is not None]
        grams = vstack([part.grams for part in parts], format="csr")
        return Points(grams, np.concatenate(vectors) if vectors else None)

    def take(self, rows: Ints) -> "Points":
        return Points(self.grams[rows], None if self.vectors is None else self.vectors[rows])


@dataclass(frozen=True)
class Space:
    """What was learned from the labelled texts without their answers."""

    rarity: Floats
    centre: Floats | None

    def place(self, texts: Texts) -> Points:
        return self.place_counted(count_ngrams(texts.texts), texts.vectors)

    def place_counted(self, counts: csr_array, vectors: Floats | None) -> Points:
        grams = weigh(counts, self.rarity)
        if self.centre is None or vectors is None:
            return Points(grams, None)
        placed = np.empty(vectors.shape, np.float32)
        for some in chunks(np.arange(len(vectors))):
            placed[some] = unit(unit(vectors[some]) - self.centre)
        return Points(grams, placed)


@dataclass(frozen=True)
class Landmarks:
    """Points stored by feature, so that a text meets only the landmarks that share an n-gram with it."""

    grams: csr_array
    vectors: Floats | None

    @staticmethod
    def of(points: Points) -> "Landmarks":
        vectors = None if points.vectors is None else points.vectors.transpose(1, 2, 0).copy()
        return Landmarks(points.grams.T.tocsr(), vectors)

    def cosines(self, points: Points) -> list[Floats]:
        """[points, landmarks] by n-grams and, with an embedder, by the vectors of each depth."""
        by_grams = (points.grams @ self.grams).toarray()
        if self.vectors is None or points.vectors is None:
            return [by_grams]
        return [by_grams, *points.vectors.transpose(1, 0, 2) @ self.vectors]


def fit_space(texts: Texts, *, self_counting: bool = False) -> tuple[Space, Points]:
    """With `self_counting` a new text counts among those that have its n-grams, as each of these does.

    Otherwise its n-grams seem rarer than those of a held-out label, and it seems a little less familiar.
    """
    counts = count_ngrams(texts.texts)
    centre = None if texts.vectors is None else unit(texts.vectors).mean(axis=0)
    space = Space(rarity(counts), centre)
    return Space(rarity(counts, 1), centre) if self_counting else space, space.place_counted(
        counts, texts.vectors
    )


def unit(vectors: Floats) -> Floats:
    vectors = np.asarray(vectors, np.float32)
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))
