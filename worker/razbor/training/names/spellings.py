"""What the name encoder is trained on."""

from dataclasses import dataclass
from uuid import UUID


@dataclass(frozen=True, slots=True)
class Spellings:
    """A labelled name, and one that it stands for."""

    digest: UUID
    asked: str
    stored: str
