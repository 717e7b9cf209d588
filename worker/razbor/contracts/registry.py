"""The registry of a `match` task."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from razbor.contracts.validation import Name


class RegistryFile(BaseModel):
    """A task's own registry. A path alone stands for it too."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    file: Path
    id_column: Name | None = None
    text_column: Name | None = None
    sheet: Name | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, given: object) -> object:
        return {"file": given} if isinstance(given, str | Path) else given


class Entry(BaseModel):
    id: str
    names: list[str] = Field(description="Its spellings.")
    columns: dict[str, Any] = Field(description="Its other columns.")


class RegistryChange(BaseModel):
    """All are counts of spellings."""

    added: int = 0
    changed: int = Field(default=0, description="The same spelling, with other columns.")
    removed: int = 0
    total: int


class RegistryQuery(BaseModel):
    words: Name = Field(description="Beginnings of words of the name, the id or any other column.")
    limit: int = Field(default=10, ge=1, le=100)
