"""What the cheap signals read, prepared once for all questions, the same way for fitting and for deciding."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from razbor.contracts.errors import ModelError
from razbor.contracts.model import NO_MODEL, ModelRef
from razbor.contracts.row import Context
from razbor.deciding.inputs import EMBEDDING_DEPTHS, Floats, Texts
from razbor.kinds.stages import announce
from razbor.scoring import models
from razbor.scoring.checkpoints import locate
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.learning import calibrations

_EMBEDDED_AT_ONCE = 256

_Vectors = dict[tuple[ModelRef, int], Floats]
_last_fit: _Vectors = {}
_remembered: ContextVar[_Vectors | None] = ContextVar("remembered", default=None)


@contextmanager
def remembering_vectors() -> Iterator[None]:
    """For several fits on the same texts and options: each is embedded once."""
    token = _remembered.set({})
    try:
        yield
    finally:
        _remembered.reset(token)


def embedder_of(database: Database | None, version: Version, setting: str) -> ModelRef | None:
    """The version's own. The setting's takes its place only if the task names none, and it cannot be had."""
    pinned = version.embedder
    if pinned is not None and pinned != NO_MODEL and version.task.embedder is None:
        try:
            locate.fetch(pinned)
        except ModelError:
            pinned = None
    pinned = pinned or _pin(database, locate.embedder_for(version.model, setting))
    return None if pinned == NO_MODEL else pinned


def _pin(database: Database | None, name: str) -> ModelRef:
    """A Hub embedder stays at the revision of its first use, so fits need no network."""
    known = None
    if database is not None:
        with database.transaction() as connection:
            known = calibrations.embedder_revision(connection, name)
    if known is not None and not (pinned := ModelRef(name, known)).is_folder:
        return pinned
    return locate.resolve_embedder(name)


def vectors_of(texts: Sequence[str], embedder: ModelRef | None) -> Floats | None:
    if embedder is None:
        return None
    if (known := _remembered.get()) is not None and texts:
        return _with_known(texts, embedder, known)
    return models.load_embedder(embedder).embed(texts, EMBEDDING_DEPTHS)


def texts_of(rows: Sequence[Context], embedder: ModelRef | None) -> Texts:
    texts = [row.text if row.question is None else f"{row.text}\n{row.question}" for row in rows]
    return Texts(texts, vectors_of(texts, embedder))


def label_texts(labels: Sequence[Context], embedder: ModelRef | None) -> Texts:
    """Waiting rows make refits follow each other closely, so the last one's vectors are kept."""
    texts = texts_of(labels, None).texts
    if embedder is None:
        return Texts(texts, None)
    announce(f"loading the embedder {embedder.name}")
    if _remembered.get() is not None:
        return Texts(texts, vectors_of(texts, embedder))
    for key in _last_fit.keys() - {(embedder, hash(text)) for text in texts}:
        del _last_fit[key]
    return Texts(texts, _with_known(texts, embedder, _last_fit))


def _with_known(texts: Sequence[str], embedder: ModelRef, known: _Vectors) -> Floats:
    """It adds the new vectors to the `known`."""
    keys = [(embedder, hash(text)) for text in texts]
    new = [(key, text) for key, text in dict(zip(keys, texts, strict=True)).items() if key not in known]
    for start in range(0, len(new), _EMBEDDED_AT_ONCE):
        model, some = models.load_embedder(embedder), dict(new[start : start + _EMBEDDED_AT_ONCE])
        if len(new) > _EMBEDDED_AT_ONCE:
            announce(f"embedding texts: {start:,} of {len(new):,}")
        known.update(zip(some, model.embed(list(some.values()), EMBEDDING_DEPTHS), strict=True))
    vectors = np.array([known[key] for key in keys])
    # As views of the result, they take no memory of their own.
    known.update(zip(keys, vectors, strict=True))
    return vectors


def clues_of(rows: Sequence[Context], columns: Sequence[str]) -> list[list[str]]:
    """By column and row."""
    return [[(row.clues or {}).get(column, "") for row in rows] for column in columns]
