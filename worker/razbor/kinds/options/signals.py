"""What the cheap signals read, prepared the same way for fitting and for deciding."""

from collections.abc import Sequence

import numpy as np

from razbor.contracts.model import ModelRef
from razbor.contracts.row import Context
from razbor.deciding.inputs import EMBEDDING_DEPTHS, Floats, Texts
from razbor.scoring import models

_last_fit: dict[tuple[ModelRef, int], Floats] = {}


def vectors_of(texts: Sequence[str], embedder: ModelRef | None) -> Floats | None:
    return None if embedder is None else models.load_embedder(embedder).embed(texts, EMBEDDING_DEPTHS)


def texts_of(rows: Sequence[Context], embedder: ModelRef | None) -> Texts:
    texts = [row.text if row.question is None else f"{row.text}\n{row.question}" for row in rows]
    return Texts(texts, vectors_of(texts, embedder))


def label_texts(labels: Sequence[Context], embedder: ModelRef | None) -> Texts:
    """Waiting rows make refits follow each other closely, so the last one's vectors are kept."""
    texts = texts_of(labels, None).texts
    if embedder is None:
        return Texts(texts, None)
    keys = [(embedder, hash(text)) for text in texts]
    known = {key: _last_fit[key] for key in keys if key in _last_fit}
    _last_fit.clear()
    if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
        known |= zip(new, np.asarray(vectors_of(list(new.values()), embedder)), strict=True)
    vectors = np.array([known[key] for key in keys])
    _last_fit.update(zip(keys, vectors, strict=True))
    return Texts(texts, vectors)
