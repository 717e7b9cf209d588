"""What the cheap signals read, prepared once for all questions, the same way for fitting and for deciding."""

from collections.abc import Sequence

import numpy as np

from razbor.contracts.errors import ModelError
from razbor.contracts.model import NO_MODEL, ModelRef
from razbor.contracts.row import Context
from razbor.deciding.inputs import EMBEDDING_DEPTHS, Floats, Texts
from razbor.scoring import models
from razbor.scoring.checkpoints import locate
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.learning import calibrations

_last_fit: dict[tuple[ModelRef, int], Floats] = {}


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


def clues_of(rows: Sequence[Context], columns: Sequence[str]) -> list[list[str]]:
    """By column and row."""
    return [[(row.clues or {}).get(column, "") for row in rows] for column in columns]
