"""One task's labelled rows, as training and comparing read them. No model library is imported."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from razbor.scoring.scorer import Ask


@dataclass(frozen=True, slots=True)
class Example:
    digest: UUID
    ask: Ask
    answer: int
    fair: bool = True

    def worded(self, words: tuple[str, ...]) -> "Example":
        return replace(self, ask=replace(self.ask, options=words))


@dataclass(frozen=True)
class Labelled:
    """`keys` and `wordings` are empty if each row brings its own options."""

    task: str
    question: str | None
    keys: tuple[str, ...]
    wordings: dict[str, tuple[str, ...]]
    examples: Sequence[Example]

    def lot(self, example: Example, seed: int) -> bytes:
        """A row's place in a random order. It depends on neither the other rows nor the other tasks."""
        return hashlib.blake2b(f"{seed} {self.task} {example.digest}".encode(), digest_size=8).digest()
