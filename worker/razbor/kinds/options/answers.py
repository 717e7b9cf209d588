"""Answers that are an option's key."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, lru_cache
from typing import ClassVar

from sqlalchemy import Connection

from razbor.contracts.errors import ConflictError, InputError
from razbor.contracts.options import NONE, YES_NO, Options
from razbor.contracts.question import OptionQuestion, Question
from razbor.contracts.result import Answer, Details
from razbor.contracts.review import ReviewOption
from razbor.contracts.tree import PATH_MARK, Tree
from razbor.kinds.answer import AnswerType, Offer
from razbor.kinds.options.offers import offer_of
from razbor.kinds.options.spellings import key_among, key_in, plain
from razbor.store.catalog.tasks import Version
from razbor.store.ledger.decisions import Decision

_KEYS_SHOWN = 30
_CODE = re.compile(r"[A-ZА-ЯЁ]{2,6}|\S*[_\d]\S*|\w{1,5}\.|[^\W\daeiouyаеёиоуыэюя]{1,5}")
_USUAL_YES_NO = {
    **dict.fromkeys(("yes", "да", "true", "верно", "1"), "yes"),
    **dict.fromkeys(("no", "нет", "false", "неверно", "0"), "no"),
}


class Choice(AnswerType):
    """One of several options. The other types with options refine it."""

    yes_no: ClassVar[bool] = False

    def __init__(self, question: OptionQuestion) -> None:
        self.question = question

    def options(self, own: Options | None) -> Options:
        return self.question.shared_options or own or {}

    def choices(self, own: Options | None) -> dict[str, str | None]:
        options = self.options(own)
        return {**options, NONE: options.get(NONE)}

    def outcomes(self, own: Options | None) -> list[str]:
        """What probabilities are of: its options, then "none of these"."""
        return self._shared_outcomes if own is None else list({**self.options(own), NONE: None})

    @cached_property
    def _shared_outcomes(self) -> list[str]:
        return list({**self.options(None), NONE: None})

    def score(self, probabilities: Iterable[float]) -> float | None:
        """A number that sums up the options' probabilities, if the type has one."""
        return None

    def parse(self, given: Answer, own: Options | None, proposed: str | None = None) -> str | None:
        """The key that a person means by a key or an option's words."""
        if not isinstance(given, str):
            return None
        options = self.options(own)
        if given in options:
            return given
        tree = self.question.tree
        return key_among(options, given) if own or tree is None else key_in(tree, given)

    def how_to_answer(self, own: Options | None) -> str:
        keys = f" The keys are: {', '.join(self.outcomes(own)[:_KEYS_SHOWN])}." if self.options(own) else ""
        return f"An answer is an option's key or its words, or `none`.{keys}"

    def category(self, answer: str) -> str | None:
        return answer if self.question.shared_options else None

    def meaning(self) -> object:
        return self.yes_no, self.question.question, self.question.tree is None

    def check_successor(self, question: Question) -> None:
        """Renumbering a list would send each option's requests to its neighbour, with full confidence."""
        before, after = _titles(self.question.tree), _titles(question.tree)
        key_before = {plain(words): key for key, words in before.items()}
        renamed = question.tree.renamed if question.tree else {}
        for key, words in after.items():
            earlier = key_before.get(plain(words), key)
            if key in before and renamed.get(earlier, earlier) != key:
                raise ConflictError(
                    f"The words {words!r} had the key {earlier!r}, and now have {key!r}, which meant "
                    f"{before[key]!r}. Labels are stored by key, so they would teach the wrong option. "
                    "Keep each option's key, and give a new option a new one."
                )

    def warnings(self) -> list[str]:
        written = self.options(None).values() if self.question.options else ()
        codes = [words for words in written if self.looks_like_code(words)]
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
        shares, keys = decision.probabilities, decision.keys or self.outcomes(own)
        return {"probabilities": dict(zip(keys, shares, strict=False)) if shares else None}

    def reranked(
        self, connection: Connection, version: Version, decision: Decision, answers: Mapping[int, str]
    ) -> Decision:
        from razbor.kinds.options.reranking import reranked

        outcomes = {slot: choice_of(version.learners[slot].question).outcomes(None) for slot in answers}
        given = {slot: outcomes[slot].index(key) for slot, key in answers.items() if key in outcomes[slot]}
        return reranked(connection, version.task_id, decision, self.outcomes(None), given)

    def offer(
        self, connection: Connection, task_id: int, decision: Decision, own: Options | None, *, blind: bool
    ) -> Offer:
        shares = {} if blind else self.details(decision, own)["probabilities"] or {}
        if (tree := self.question.tree) is not None and tree.is_large:
            return offer_of(tree, shares)
        options = [
            ReviewOption(key=key, words=words, probability=shares.get(key), place=place)
            for place, (key, words) in enumerate(self.options(own).items())
        ]
        return Offer(sorted(options, key=lambda option: -(option.probability or 0)))


class TreeChoice(Choice):
    """A node of a tree. Its `options` are the leaves, and an answer may stop above them."""

    def __init__(self, question: OptionQuestion) -> None:
        assert question.tree is not None
        self.question, self.tree, self._depth = question, question.tree, question.depth

    def choices(self, own: Options | None) -> dict[str, str | None]:
        return {NONE: None, **_titles(self.tree)}

    def parse(self, given: Answer, own: Options | None, proposed: str | None = None) -> str | None:
        return given if isinstance(given, str) and given in self.tree.words else super().parse(given, None)

    def how_to_answer(self, own: Options | None) -> str:
        example = self.tree.title(max(self.tree.paths, key=lambda key: len(self.tree.path(key))))
        return (
            "An answer is an option's key or its words, or `none`. Words that several options share need their "
            f"path, as in `{example.replace(PATH_MARK, ' / ')}`."
        )

    def is_enough(self, answer: str) -> bool:
        return answer not in self.tree.inner or len(self.tree.path(answer)) >= self._depth

    def agrees(self, choice: str, answer: str) -> bool:
        """A person who stopped where the question lets them has not said that a deeper choice is wrong."""
        return self.tree.holds(choice, answer) or (self.is_enough(answer) and self.tree.holds(answer, choice))

    def details(self, decision: Decision, own: Options | None) -> Details:
        return {**super().details(decision, own), "branch": decision.branch}


class Boolean(Choice):
    yes_no = True

    def options(self, own: Options | None) -> Options:
        """Yes comes first. A row may bring its own words for `yes` and `no`."""
        words = YES_NO | ((self.question.shared_options if self.question.options else own) or {})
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


OPTION_ANSWERS: dict[str, Callable[[OptionQuestion], Choice]] = {
    "choice": lambda question: TreeChoice(question) if question.levels > 1 else Choice(question),
    "boolean": Boolean,
    "scale": Scale,
}


def choice_of(question: Question) -> Choice:
    """Also refuses, for what only a cross-encoder's scores allow, the types that have no options."""
    if not isinstance(question, OptionQuestion):
        raise InputError(f"This is for tasks with options, and not for one of the type {question.type}.")
    return OPTION_ANSWERS[question.type](question)


@lru_cache(maxsize=64)
def _titles(tree: Tree | None) -> dict[str, str]:
    return {key: tree.title(key) for key in tree.words} if tree else {}
