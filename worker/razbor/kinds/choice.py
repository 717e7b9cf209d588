"""`choice`: one of several options. The other types built on options refine it."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, ClassVar

from sqlalchemy import Connection

from razbor.contracts.errors import ConflictError, InputError
from razbor.contracts.model import ModelRef
from razbor.contracts.result import Answer
from razbor.contracts.review import ReviewOption
from razbor.contracts.row import Context, Row
from razbor.contracts.task import NONE, NONE_WORDS, Task
from razbor.kinds.kind import Kind, Options
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.learning.calibrations import Fitted
from razbor.store.ledger.decisions import StoredResult

if TYPE_CHECKING:
    from razbor.kinds.judge import Fit, Judge, Lesson

_SPREADSHEET_WORDS = {"истина": "true", "ложь": "false"}
_KEYS_SHOWN = 30
_NUMBER = re.compile(r"[+-]?\d{1,30}([.,]\d{1,30})?")
_CODE = re.compile(r"[A-ZА-ЯЁ]{2,6}|\S*[_\d]\S*|\w{1,5}\.|[^\W\daeiouyаеёиоуыэюя]{1,5}")


class Choice(Kind):
    ordered: ClassVar[bool] = False
    yes_no: ClassVar[bool] = False

    def own_fields(self) -> tuple[str, ...]:
        return tuple(field for field in ("question", "options") if getattr(self.task, field) is None)

    def read(self, row: Row) -> None:
        super().read(row)
        self.check(row)

    def check(self, row: Row) -> None:
        if self.task.options is None and row.options is None:
            raise InputError("no options: the task has none, so each row needs its own")

    def options(self, own: Options | None) -> Options:
        return self.task.options or own or {}

    def outcomes(self, own: Options | None) -> list[str]:
        """Its options, then "none of these"."""
        options = self.options(own)
        return [*options] if NONE in options else [*options, NONE]

    def score(self, probabilities: Iterable[float]) -> float | None:
        """A number that sums up the options' probabilities, if the type has one."""
        return None

    def answer(self, given: Answer, own: Options | None, proposed: str | None = None) -> str | None:
        return self.key_of(given, own) if isinstance(given, str) else None

    def key_of(self, given: str, own: Options | None) -> str | None:
        """The key that a person means by a key or an option's words, however they were typed."""
        options = self.options(own)
        if given in options:
            return given
        return _spellings(tuple(options.items())).get(plain(given))

    def how_to_answer(self, own: Options | None) -> str:
        keys = f" The keys are: {', '.join(self.outcomes(own)[:_KEYS_SHOWN])}." if self.options(own) else ""
        return f"An answer is an option's key or its words, or `none`.{keys}"

    def category(self, answer: str) -> str:
        return answer

    def asked(self) -> object:
        return self.yes_no, self.task.question, set(self.task.shared_options or ())

    def check_successor(self, task: Task) -> None:
        """Renumbering a list would send each option's requests to its neighbour, with full confidence."""
        before = self.task.options or {}
        key_before = {plain(words): key for key, words in before.items()}
        for key, words in (task.options or {}).items():
            if key in before and (earlier := key_before.get(plain(words), key)) != key:
                raise ConflictError(
                    f"The words {words!r} had the key {earlier!r}, and now have {key!r}, which meant "
                    f"{before[key]!r}. Labels are stored by key, so they would teach the wrong option. "
                    "Keep each option's key, and give a new option a new one."
                )

    @cached_property
    def _shared_keys(self) -> list[str]:
        return self.outcomes(None)

    def outcome(self, result: StoredResult) -> dict[str, Any]:
        keys = self._shared_keys if result.options is None else self.outcomes(result.options)
        # The last key, "none of these", has a probability only once it has been learned.
        shares = result.probabilities and dict(zip(keys, result.probabilities, strict=False))
        return {"choice": result.choice, "confidence": result.confidence, "probabilities": shares}

    def offer(
        self, connection: Connection, task_id: int, result: StoredResult, *, blind: bool
    ) -> dict[str, Any]:
        shares = {} if blind else self.outcome(result)["probabilities"] or {}
        options = [
            ReviewOption(key=key, words=words, probability=shares.get(key))
            for key, words in self.options(result.options).items()
        ]
        return {"options": sorted(options, key=lambda option: -(option.probability or 0))}

    def judge(self, database: Database, version: Version, fitted: Fitted | None) -> "Judge":
        from razbor.kinds.options.judge import OptionJudge

        return OptionJudge(self, version, fitted)

    def fit(self, database: Database, version: Version, lesson: "Lesson") -> "Fit":
        from razbor.kinds.options.fit import fit_options

        return fit_options(self, database, version, lesson)

    def cached(self, model: ModelRef, rows: Sequence[Context]) -> list[str]:
        from razbor.kinds.options.sheet import asks_for, digest_of

        return [digest_of(model, ask) for ask in asks_for(self, rows)]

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
    spellings: dict[str, str | None] = dict.fromkeys(NONE_WORDS, NONE)
    for side in (1, 0):
        found: dict[str, str | None] = {}
        for option in options:
            spelling = plain(option[side])
            found[spelling] = None if spelling in found else option[0]
        spellings |= found
    return spellings
