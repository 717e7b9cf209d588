"""The registry of a `match` task."""

from typing import Any

from pydantic import BaseModel, Field

from razbor.contracts.validation import Name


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
