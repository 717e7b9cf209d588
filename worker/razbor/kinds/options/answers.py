"""Answers that are an option's key."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import ClassVar

from sqlalchemy import Connection

from razbor.contracts.errors import ConflictError, InputError
from razbor.contracts.options import NONE, NONE_WORDS, YES_NO, Options
from razbor.contracts.question import OptionQuestion, Question
from razbor.contracts.result import Answer, Details
from razbor.contracts.review import ReviewOption
from razbor.kinds.answer import AnswerType, Offer
from razbor.store.catalog.tasks import Version
from razbor.store.ledger.decisions import Decision

_SPREADSHEET_WORDS = {"истина": "true", "ложь": "false"}
_KEYS_SHOWN = 30
_NUMBER = re.compile(r"[+-]?\d{1,30}([.,]\d{1,30})?")
_CODE = re.compile(r"[A-ZА-ЯЁ]{2,6}|\S*[_\d]\S*|\w{1,5}\.|[^\W\daeiouyаеёиоуыэюя]{1,5}")
_USUAL_YES_NO = {
    **dict.fromkeys(("yes", "да", "true", "верно", "1"), "yes"),
    **dict.fromkeys(("no", "нет", "false", "неверно", "0"), "no"),
}


class Choice(AnswerType):
    """One of several options. The other types with options refine it."""

    ordered: ClassVar[bool] = False
    yes_no: ClassVar[bool] = False

    def __init__(self, question: OptionQuestion) -> None:
        self.question = question

    def options(self, own: Options | None) -> Options:
        return self.question.options or own or {}

    def choices(self, own: Options | None) -> dict[str, str | None]:
        """Its options, then "none of these"."""
        options = self.options(own)
        return {**options, NONE: options.get(NONE)}

    def outcomes(self, own: Options | None) -> list[str]:
        return self._shared_outcomes if own is None else list(self.choices(own))

    @cached_property
    def _shared_outcomes(self) -> list[str]:
        return list(self.choices(None))

    def score(self, probabilities: Iterable[float]) -> float | None:
        """A number that sums up the options' probabilities, if the type has one."""
        return None

    def parse(self, given: Answer, own: Options | None, proposed: str | None = None) -> str | None:
        """The key that a person means by a key or an option's words."""
        if not isinstance(given, str):
            return None
        options = self.options(own)
        return given if given in options else _spellings(tuple(options.items())).get(plain(given))

    def how_to_answer(self, own: Options | None) -> str:
        keys = f" The keys are: {', '.join(self.outcomes(own)[:_KEYS_SHOWN])}." if self.options(own) else ""
        return f"An answer is an option's key or its words, or `none`.{keys}"

    def category(self, answer: str) -> str | None:
        return answer if self.question.shared_options else None

    def meaning(self) -> object:
        return self.yes_no, self.question.question, set(self.question.shared_options or ())

    def check_successor(self, question: Question) -> None:
        """Renumbering a list would send each option's requests to its neighbour, with full confidence."""
        before = self.question.shared_options or {}
        key_before = {plain(words): key for key, words in before.items()}
        for key, words in (question.shared_options or {}).items():
            if key in before and (earlier := key_before.get(plain(words), key)) != key:
                raise ConflictError(
                    f"The words {words!r} had the key {earlier!r}, and now have {key!r}, which meant "
                    f"{before[key]!r}. Labels are stored by key, so they would teach the wrong option. "
                    "Keep each option's key, and give a new option a new one."
                )

    def warnings(self) -> list[str]:
        codes = [words for words in (self.question.options or {}).values() if self.looks_like_code(words)]
        if not codes:
            return []
        return [
            f"The model reads an option's words, and these look like codes or abbreviations: "
            f"{', '.join(codes[:10])}. Keep them as keys and describe each in plain words (`key: words`)."
        ]

    def looks_like_code(self, words: str) -> bool:
        return _CODE.fullmatch(words) is not None

    def details(self, decision: Decision, own: Options | None) -> Details:
        # The last key, "none of these", has a probability only once it has been learned.
        shares = decision.probabilities
        return {"probabilities": dict(zip(self.outcomes(own), shares, strict=False)) if shares else None}

    def reranked(
        self, connection: Connection, version: Version, decision: Decision, answers: Mapping[int, str]
    ) -> Decision:
        from razbor.kinds.options.reranking import reranked

        given = {
            slot: choice_of(version.learners[slot].question).outcomes(None).index(key)
            for slot, key in answers.items()
        }
        return reranked(connection, version.task_id, decision, self.outcomes(None), given)

    def offer(
        self, connection: Connection, task_id: int, decision: Decision, own: Options | None, *, blind: bool
    ) -> Offer:
        shares = {} if blind else self.details(decision, own)["probabilities"] or {}
        options = [
            ReviewOption(key=key, words=words, probability=shares.get(key), place=place)
            for place, (key, words) in enumerate(self.options(own).items())
        ]
        return Offer(sorted(options, key=lambda option: -(option.probability or 0)))


class Boolean(Choice):
    yes_no = True

    def options(self, own: Options | None) -> Options:
        """Yes comes first. A row may bring its own words for `yes` and `no`."""
        words = YES_NO | (self.question.options or own or {})
        return {key: words[key] for key in YES_NO}

    def parse(self, given: Answer, own: Options | None, proposed: str | None = None) -> str | None:
        return super().parse(given, own) or _USUAL_YES_NO.get(plain(given) if isinstance(given, str) else "")


class Scale(Choice):
    """Ordered levels, from low to high."""

    ordered = True

    def score(self, probabilities: Iterable[float]) -> float | None:
        """The expected level, from 0, given that some level fits."""
        shares = [float(share) for share in probabilities]
        total = sum(shares)
        return round(sum(level * share for level, share in enumerate(shares)) / total, 6) if total else None

    def looks_like_code(self, words: str) -> bool:
        return not words.isdigit() and super().looks_like_code(words)


OPTION_ANSWERS: dict[str, type[Choice]] = {"choice": Choice, "boolean": Boolean, "scale": Scale}


def choice_of(question: Question) -> Choice:
    """Also refuses, for what only a cross-encoder's scores allow, the types that have no options."""
    if not isinstance(question, OptionQuestion):
        raise InputError(f"This is for tasks with options, and not for one of the type {question.type}.")
    return OPTION_ANSWERS[question.type](question)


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
