"""Rows as a producer gave them, before they are checked."""

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Subject = Literal["text", "form", "name", "response", "option"]
"""What rows are about: it says which column they need, and what that is usually called.

`form` is any task that names its own label columns.
"""

NO_COLUMN = "none"
"""As the date column's name: read no dates, whatever the headers say."""
_PARTS = ("id", "text", "label", "question", "options", "response", "date")


@dataclass(frozen=True)
class ColumnNames:
    """Which column plays which part. None asks a reader for the usual header, or says there is none."""

    id: str | None = None
    text: str | None = None
    label: str | None = None
    question: str | None = None
    options: str | None = None
    response: str | None = None
    subject: Subject = "text"
    # A job's key holds this class's repr, and a job reads no dates.
    date: str | None = field(default=None, repr=False)
    usual_text: str | None = field(default=None, repr=False)
    """The task's own header for the text, tried before the usual ones."""

    @classmethod
    def of(cls, usual: "ColumnNames | Subject") -> "ColumnNames":
        return cls(subject=usual) if isinstance(usual, str) else usual

    @property
    def of_requests(self) -> bool:
        """Rather than of names or documents."""
        return self.subject in ("text", "form")

    @property
    def parts(self) -> dict[str, str]:
        """The parts that have a column."""
        named = {part: name for part in _PARTS if (name := getattr(self, part)) is not None}
        return {part: name for part, name in named.items() if (part, name) != ("date", NO_COLUMN)}


@dataclass(frozen=True, slots=True)
class Record:
    """One input row. Cells hold JSON values; `error` says why the line could not be read."""

    line: int
    cells: Mapping[str, Any]
    error: str | None = None
    shallow: bool = False
    """Its reader has checked the nesting already."""


@dataclass(frozen=True)
class Table:
    """A stream of records, to be read once. `columns` is the header, if the format has one."""

    records: Iterable[Record]
    names: ColumnNames
    columns: list[str] = field(default_factory=list)


def fold(name: str) -> str:
    """A name without the differences that people do not notice: case, spacing, invisible marks."""
    name = unicodedata.normalize("NFC", name).replace("\ufeff", "").replace("\u200b", "")
    return " ".join(name.casefold().replace("_", " ").split())
