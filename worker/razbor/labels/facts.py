"""One answer as it was given. A fact never changes: a new answer is a new fact."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple
from uuid import UUID

import orjson

from razbor.contracts.job import Lane
from razbor.contracts.row import Clues, Context, Parsed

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
    question_id: int = 0
    version_id: int = 0
    """Its options were on offer."""
    external_id: str | None = None
    author: str | None = None
    job_id: int | None = None
    position: int | None = None
    slot: int | None = None
    reason: str | None = None
    """Why the row was in review."""
    pool: str | None = None
    """The waiting rows that it was among."""
    lot: float | None = None
    """Its place in their random order, from 0 to 1."""
    text: str = ""
    question: str | None = None
    options: dict[str, str] | None = None
    parsed: Parsed | None = None
    clues: Clues | None = None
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
    encoded = orjson.dumps(same if row.parsed is None else [*same, row.parsed["identity"]])
    return UUID(bytes=hashlib.blake2b(encoded, digest_size=16).digest())


def request_key(digest: UUID, clues: Clues | None, columns: Sequence[str]) -> UUID:
    """One text from two districts is two requests, and may rightly have two answers."""
    read = [(column, clues[column]) for column in sorted(columns) if column in clues] if clues else None
    return (
        UUID(bytes=hashlib.blake2b(orjson.dumps([digest, read]), digest_size=16).digest()) if read else digest
    )


def fact_about(row: Context, answer: str, source: Source, *, blind: bool, chance: float | None) -> Fact:
    content = {name: getattr(row, name) for name in ("text", "question", "options", "parsed", "clues")}
    return Fact(text_digest(row), answer, source, blind, chance, **content)
