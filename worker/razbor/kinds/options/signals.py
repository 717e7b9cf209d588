"""What the cheap signals read, prepared the same way for fitting and for deciding."""

from collections.abc import Sequence

from razbor.contracts.model import ModelRef
from razbor.contracts.row import Context
from razbor.deciding.inputs import EMBEDDING_DEPTHS, Floats, Texts
from razbor.scoring import models


def vectors_of(texts: Sequence[str], embedder: ModelRef | None) -> Floats | None:
    return None if embedder is None else models.load_embedder(embedder).embed(texts, EMBEDDING_DEPTHS)


def texts_of(rows: Sequence[Context], embedder: ModelRef | None) -> Texts:
    texts = [row.text if row.question is None else f"{row.text}\n{row.question}" for row in rows]
    return Texts(texts, vectors_of(texts, embedder))
