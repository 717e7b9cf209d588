"""How a line of doubts names its label and its answer, so that they are known again whatever Excel did."""

import re
import zlib
from typing import NamedTuple, Self
from uuid import UUID

from razbor.kinds.options.answers import Choice
from razbor.kinds.options.spellings import plain

_REF = re.compile(r"q(\d{1,18})-([0-9a-f]{32})-([0-9a-f]{8})")


def title_of(answer: Choice, key: str) -> str:
    """What a person reads, and what `parse` takes back: a path in a tree, and words in place of a code."""
    is_clear = answer.question.levels == 1 and not answer.looks_like_code(key)
    title = key if is_clear else answer.choices(None).get(key) or key
    return title if title != key and answer.parse(title, None) == key else key


class Ref(NamedTuple):
    question_id: int
    key: UUID
    shown: int
    """A checksum of the label as the line had it. The stored one may have changed since."""

    @classmethod
    def of(cls, question_id: int, key: UUID, title: str) -> Self:
        return cls(question_id, key, zlib.crc32(plain(title).encode(errors="replace")))

    @classmethod
    def read(cls, cell: object) -> Self | None:
        found = _REF.fullmatch(str(cell).strip().lower())
        return cls(int(found[1]), UUID(found[2]), int(found[3], 16)) if found else None

    def showed(self, title: str) -> bool:
        return self == self.of(self.question_id, self.key, title)

    def __str__(self) -> str:
        return f"q{self.question_id}-{self.key.hex}-{self.shown:08x}"
