"""`choice`: one of several options. The other types built on options refine it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import ClassVar

from razbor.contracts.errors import InputError
from razbor.contracts.row import Row
from razbor.contracts.task import NONE, Task

Options = dict[str, str]

_SPREADSHEET_WORDS = {"истина": "true", "ложь": "false"}
_NONE_WORDS = (NONE, "none of these", "ничего из перечисленного")
_NUMBER = re.compile(r"[+-]?\d{1,30}([.,]\d{1,30})?")
_CODE = re.compile(r"[A-ZА-ЯЁ]{2,6}|\S*[_\d]\S*|\w{1,5}\.|[^\W\daeiouyаеёиоуыэюя]{1,5}")


@dataclass(frozen=True)
class Choice:
    task: Task

    ordered: ClassVar[bool] = False
    yes_no: ClassVar[bool] = False

    def own_fields(self) -> tuple[str, ...]:
        """The fields of a row, beside its text, that this task reads."""
        return tuple(field for field in ("question", "options") if getattr(self.task, field) is None)

    def check(self, row: Row) -> None:
        if self.task.options is None and row.options is None:
            raise InputError("no options: the task has none, so each row needs its own")

    def options(self, own: Options | None) -> Options:
        return self.task.options or own or {}

    def outcomes(self, own: Options | None) -> list[str]:
        """The keys that a row can be answered with: its options, then "none of these"."""
        options = self.options(own)
        return [*options] if NONE in options else [*options, NONE]

    def question(self, own: str | None) -> str | None:
        return self.task.question or own

    def score(self, probabilities: Iterable[float]) -> float | None:
        """A number that sums up the options' probabilities, if the type has one."""
        return None

    def answer(self, given: str, own: Options | None) -> str | None:
        """The key that a person means by a key or an option's words, however they were typed."""
        options = self.options(own)
        if given in options:
            return given
        return _spellings(tuple(options.items())).get(plain(given))

    def warnings(self) -> list[str]:
        codes = [words for words in (self.task.options or {}).values() if self.looks_like_code(words)]
        if not codes:
            return []
        return [
            f"The model reads an option's words, and these look like codes or abbreviations: "
            f"{', '.join(codes[:10])}. Keep them as keys and describe each in plain words (`key: words`)."
        ]

    def looks_like_code(self, words: str) -> bool:
        return _CODE.fullmatch(words) is not None


def plain(text: str) -> str:
    """A label without what typing and spreadsheets change: case, spacing, ё, `1.0` for `1`."""
    text = " ".join(text.casefold().replace("ё", "е").split())
    if _NUMBER.fullmatch(text):
        return format(Decimal(text.replace(",", ".")).normalize(), "f")
    return _SPREADSHEET_WORDS.get(text, text)


@lru_cache(maxsize=64)
def _spellings(options: tuple[tuple[str, str], ...]) -> dict[str, str | None]:
    """Keys win over words. A spelling that fits two options names neither."""
    spellings: dict[str, str | None] = dict.fromkeys(_NONE_WORDS, NONE)
    for side in (1, 0):
        found: dict[str, str | None] = {}
        for option in options:
            spelling = plain(option[side])
            found[spelling] = None if spelling in found else option[0]
        spellings |= found
    return spellings
