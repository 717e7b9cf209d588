"""A row: one context to decide on."""

import json

from pydantic import BaseModel, ConfigDict, Field, field_validator

from razbor.contracts import limits
from razbor.contracts.task import Options
from razbor.contracts.validation import Name, Question, as_text


class Row(BaseModel):
    """Any other field travels with the row and comes back with its result."""

    model_config = ConfigDict(extra="allow", frozen=True)

    id: Name | None = Field(default=None, description="The producer's own id. It need not be unique.")
    text: str = Field(description="The context. `context` is another name for it.")
    question: Question | None = Field(default=None, description="Read if the task has none.")
    options: Options | None = Field(default=None, description="Read if the task has none.")

    @field_validator("id", "question", mode="before")
    @classmethod
    def _blank_is_absent(cls, value: object) -> object:
        return None if isinstance(value, str) and not value.strip() else value

    @field_validator("text", mode="before")
    @classmethod
    def _readable(cls, value: object) -> object:
        text = as_text(value)
        if text is None or (isinstance(text, str) and not text.strip()):
            raise ValueError("empty")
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
        try:
            return json.loads(cell)
        except (ValueError, RecursionError):
            raise ValueError("starts like JSON but is not") from None
