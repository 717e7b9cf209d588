"""A row: one context to decide on."""

import json
from collections.abc import Sequence
from typing import Any, Protocol

from pydantic import BaseModel, ConfigDict, Field, field_validator

from razbor.contracts import limits
from razbor.contracts.options import Options
from razbor.contracts.validation import Name, QuestionText, as_text

Parsed = dict[str, Any]
"""What a decision type keeps of a row's other fields, as JSON. Its `identity` is the same for repeats of the row."""
Clues = dict[str, str]
"""A row's filled cells in the columns that its task `reads`, by the column's folded name."""


class Context(Protocol):
    """What is decided on: a queued row or a label."""

    @property
    def text(self) -> str: ...
    @property
    def question(self) -> str | None: ...
    @property
    def options(self) -> dict[str, str] | None: ...
    @property
    def parsed(self) -> Parsed | None: ...
    @property
    def clues(self) -> Clues | None: ...


def text_with_clues(row: Context, columns: Sequence[str]) -> str:
    clues = row.clues or {}
    return row.text + "".join(f"\n{column}: {clues[column]}" for column in columns if column in clues)


def _json_cell(cell: str) -> object:
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        raise ValueError("starts like JSON but is not") from None


class Row(BaseModel):
    """Any other field travels with the row and comes back with its result."""

    model_config = ConfigDict(extra="allow", frozen=True)

    id: Name | None = Field(default=None, description="The producer's own id. It need not be unique.")
    text: str = Field(
        default="", description="Only `extraction` does without. `context` is another name for it."
    )
    question: QuestionText | None = Field(default=None, description="Read if the task has none.")
    options: Options | None = Field(default=None, description="Read if the task has none.")
    response: dict[str, Any] | None = Field(default=None, description="`extraction`: a chat completion.")

    @field_validator("id", "question", "response", mode="before")
    @classmethod
    def _blank_is_absent(cls, value: object) -> object:
        return None if isinstance(value, str) and not value.strip() else value

    @field_validator("text", mode="before")
    @classmethod
    def _readable(cls, value: object) -> object:
        text = as_text(value)
        if text is None or (isinstance(text, str) and not text.strip()):
            return ""
        if isinstance(text, str) and len(text) > limits.TEXT_CHARACTERS:
            raise ValueError(f"longer than the limit of {limits.TEXT_CHARACTERS} characters")
        return text

    @field_validator("options", mode="before")
    @classmethod
    def _from_cell(cls, value: object) -> object:
        """A spreadsheet cell holds options as JSON, or separated by `|`."""
        if not isinstance(value, str):
            return value
        cell = value.strip()
        if not cell.startswith(("[", "{")):
            return cell.split("|") if cell else None
        return _json_cell(cell)

    @field_validator("response", mode="before")
    @classmethod
    def _from_text(cls, value: object) -> object:
        return _json_cell(value) if isinstance(value, str) and value.lstrip().startswith("{") else value
