"""Answering reviews in the terminal, one after another."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from razbor import Client
from razbor.cli.registry import show_entries
from razbor.cli.terminal import percent, say, show, show_table
from razbor.contracts.errors import ConflictError, InputError
from razbor.contracts.result import Reason
from razbor.contracts.review import Review, ReviewQuestion

_SHOWN_OPTIONS = 9
_CONFIRMING = " Enter: the model's choice;"
_USUAL_HINT = f"number, key or words;{_CONFIRMING} none; /all"
_HINTS = {
    "extraction": "field=value to correct; Enter: all is right now;",
    "match": f"number or id;{_CONFIRMING} none; /find WORDS",
    "form": f"{_USUAL_HINT}; QUESTION=KEY changes another answer;",
}


@dataclass
class Sitting:
    client: Client
    answered: list[Review] = field(default_factory=list)

    def work_on(self, current: Review) -> bool:
        """Ask until the review is settled. False means that the person wants to stop."""
        reviews, given = self.client.reviews, dict[str, str | None]()
        _show_row(current)
        name, asked = _next_question(current, given) or ("", current)
        _show_question(name, asked, _SHOWN_OPTIONS)
        while True:
            try:
                typed = input(f"[{_hint(current, asked)} /skip /undo /quit] > ").strip()
            except (EOFError, KeyboardInterrupt):
                typed = "/quit"
            try:
                if typed == "/quit":
                    reviews.release(current.id, current.token)
                elif typed == "/skip":
                    reviews.skip(current.id, current.token)
                elif typed == "/all":
                    _show_question(name, asked, len(asked.options))
                    continue
                elif typed.startswith("/find "):
                    show_entries(self.client.registry.search(current.task, typed.removeprefix("/find ")))
                    continue
                elif typed == "/undo" and current.questions and given:
                    say("Your answers on this card are taken back.")
                    return self.work_on(reviews.renew(current.id, current.token))
                elif typed == "/undo" and self.answered:
                    last = self.answered.pop()
                    reviews.release(current.id, current.token)
                    return self.work_on(reviews.undo(last.id, last.token))
                elif current.fields and typed:
                    given |= _correction(current, typed)
                    continue
                elif current.questions:
                    other, equals, key = (part.strip() for part in typed.partition("="))
                    new = (
                        {other: key}
                        if equals and other in current.questions
                        else {name: _meant(asked, typed)}
                    )
                    ranked = reviews.rerank(current.id, current.token, given | new)
                    given |= new
                    if following := _next_question(ranked, given):
                        name, asked = following
                        _show_question(name, asked, _SHOWN_OPTIONS)
                        continue
                    reviews.answer(current.id, current.token, given)
                    self.answered.append(current)
                else:
                    reviews.answer(
                        current.id, current.token, given if current.fields else _meant(current, typed)
                    )
                    self.answered.append(current)
            except InputError as error:
                say(_like(asked, typed) or str(error))
                continue
            except ConflictError as error:
                say(str(error))
            return typed != "/quit"


def _hint(review: Review, asked: ReviewQuestion) -> str:
    hint = _HINTS.get(review.type, _USUAL_HINT)
    return hint.replace(_CONFIRMING, "") if asked.choice is None else hint


def _like(asked: ReviewQuestion, typed: str) -> str:
    """A part of a word answers nothing, but finds an option in a long list."""
    return "\n".join(
        f"{number if _numbered(asked) else option.key:>3}  {option.words}"
        for number, option in enumerate(asked.options, start=1)
        if typed and typed.casefold() in option.words.casefold()
    )


def _next_question(review: Review, given: Collection[str]) -> tuple[str, ReviewQuestion] | None:
    still_open = ((name, own) for name, own in (review.questions or {}).items() if own.status == "review")
    return next((own for own in still_open if own[0] not in given), None)


def _numbered(review: ReviewQuestion) -> bool:
    """Where keys are numbers themselves, a typed number must mean the key."""
    return not any(option.key.isdecimal() for option in review.options)


def _meant(review: ReviewQuestion, typed: str) -> Any:
    if not typed:
        if review.choice is None or review.reason == Reason.AMBIGUOUS:
            raise InputError("The model's choice is not shown for this row, so type your own.")
        return review.choice
    if _numbered(review) and typed.isdecimal() and 1 <= int(typed) <= len(review.options):
        return review.options[int(typed) - 1].key
    return typed


def _correction(review: Review, typed: str) -> dict[str, str | None]:
    name, equals, value = (part.strip() for part in typed.partition("="))
    names = [own.name for own in review.fields]
    if not equals or name not in names:
        raise InputError(f"Type a field's name, `=` and its right value. The fields are: {', '.join(names)}.")
    return {name: value or None}


def _show_row(review: Review) -> None:
    show(f"\n{review.task}, row {review.row_id or review.position}: {review.reason}\n\n{review.text}\n")
    if review.passage:
        show(f"Urgent for the words: {review.passage}\n")
    for name, cell in review.columns.items():
        show(f"  {name}: {cell}")
    if review.comment:
        show(f"Sent back with the comment: {review.comment}")
    for name, own in (review.questions or {}).items():
        if own.answer is not None:
            show(f"{name}: {own.answer} ({own.status})")


def _show_question(name: str, review: ReviewQuestion, most: int) -> None:
    if title := " ".join(filter(None, [name and f"{name}:", review.question])):
        show(title)
    if review.fields:
        rows = [(percent(own.confidence), own.name, own.value) for own in review.fields]
        show_table(("confidence", "field", "value"), rows)
    options = review.options if review.choice is None else review.options[:most]
    for number, option in enumerate(options, start=1):
        share = "" if option.probability is None else percent(option.probability)
        words = "" if option.words == option.key else f"  {option.words}"
        columns = "".join(f"; {name}: {cell}" for name, cell in option.columns.items())
        show(f"{number if _numbered(review) else '':>3} {share:>6}  {option.key}{words}{columns}")
