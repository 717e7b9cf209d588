"""One answer as it was given. A fact never changes: a new answer is a new fact."""

import hashlib
import re
import unicodedata
from datetime import datetime
from typing import Literal, NamedTuple
from uuid import UUID

import orjson

from razbor.contracts.job import Lane
from razbor.contracts.row import Context, Reading

Source = Literal["history", "example", "review", "correction"]

_WORD = re.compile(r"\w+")


class Fact(NamedTuple):
    digest: UUID
    answer: str
    source: Source
    blind: bool
    """The person did not see the model's opinion."""
    chance: float | None
    """With which the row came to a person whatever it said. 0 if it was picked; None if nobody noted it."""
    dated: datetime | None = None
    """When the request came. History may not say."""
    version_id: int = 0
    """Its options were on offer."""
    external_id: str | None = None
    author: str | None = None
    job_id: int | None = None
    position: int | None = None
    reason: str | None = None
    """Why the row was in review."""
    pool: str | None = None
    """The waiting rows that it was among."""
    lot: float | None = None
    """Its place in their random order, from 0 to 1."""
    text: str = ""
    question: str | None = None
    options: dict[str, str] | None = None
    reading: Reading | None = None
    # The store adds the rest.
    stored_at: datetime | None = None
    lane: Lane | None = None
    run: int | None = None
    document: UUID | None = None
    """The same for several responses to one text."""


def text_digest(row: Context) -> UUID:
    """Texts that differ only in case, spacing and punctuation are one text."""
    plain = unicodedata.normalize("NFKC", row.text).casefold().replace("ё", "е")
    same = [_WORD.findall(plain) or [row.text.strip()], row.question, sorted((row.options or {}).items())]
    encoded = orjson.dumps(same if row.reading is None else [*same, row.reading["identity"]])
    return UUID(bytes=hashlib.blake2b(encoded, digest_size=16).digest())


def fact_about(row: Context, answer: str, source: Source, *, blind: bool, chance: float | None) -> Fact:
    content = {name: getattr(row, name) for name in ("text", "question", "options", "reading")}
    return Fact(text_digest(row), answer, source, blind, chance, **content)
