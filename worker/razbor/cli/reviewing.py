"""Answering reviews in the terminal, one after another."""

from dataclasses import dataclass, field

from razbor import Client
from razbor.cli.registry import show_entries
from razbor.cli.terminal import percent, say, show, show_table
from razbor.contracts.errors import ConflictError, InputError
from razbor.contracts.result import Answer, Reason
from razbor.contracts.review import Review

_SHOWN_OPTIONS = 9
_HINTS = {
    "extraction": "field=value to correct; Enter: all is right now;",
    "match": "number or id; Enter: the model's choice; none; /find WORDS",
}
_USUAL_HINT = "number, key or words; Enter: the model's choice; none; /all"


@dataclass
class Sitting:
    client: Client
    answered: list[Review] = field(default_factory=list)

    def work_on(self, current: Review) -> bool:
        """Ask until the review is settled. False means that the person wants to stop."""
        reviews, corrections = self.client.reviews, dict[str, str | None]()
        _show(current, _SHOWN_OPTIONS)
        while True:
            try:
                typed = input(f"[{_HINTS.get(current.type, _USUAL_HINT)} /skip /undo /quit] > ").strip()
            except (EOFError, KeyboardInterrupt):
                typed = "/quit"
            try:
                if typed == "/quit":
                    reviews.release(current.id, current.token)
                elif typed == "/skip":
                    reviews.skip(current.id, current.token)
                elif typed == "/all":
                    _show(current, len(current.options))
                    continue
                elif typed.startswith("/find "):
                    show_entries(self.client.registry.search(current.task, typed.removeprefix("/find ")))
                    continue
                elif typed == "/undo" and self.answered:
                    last = self.answered.pop()
                    reviews.release(current.id, current.token)
                    return self.work_on(reviews.undo(last.id, last.token))
                elif current.fields and typed:
                    corrections |= _correction(current, typed)
                    continue
                else:
                    reviews.answer(
                        current.id, current.token, corrections if current.fields else _meant(current, typed)
                    )
                    self.answered.append(current)
            except InputError as error:
                say(str(error))
                continue
            except ConflictError as error:
                say(str(error))
            return typed != "/quit"


def _numbered(review: Review) -> bool:
    """Where keys are numbers themselves, a typed number must mean the key."""
    return not any(option.key.isdecimal() for option in review.options)


def _meant(review: Review, typed: str) -> Answer:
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


def _show(review: Review, most: int) -> None:
    show(f"\n{review.task}, row {review.row_id or review.position}: {review.reason}\n\n{review.text}\n")
    if review.passage:
        show(f"Urgent for the words: {review.passage}\n")
    for name, cell in review.columns.items():
        show(f"  {name}: {cell}")
    if review.question:
        show(review.question)
    if review.fields:
        rows = [(percent(own.confidence), own.name, own.value) for own in review.fields]
        show_table(("confidence", "field", "value"), rows)
    options = review.options if review.choice is None else review.options[:most]
    for number, option in enumerate(options, start=1):
        share = "" if option.probability is None else percent(option.probability)
        words = "" if option.words == option.key else f"  {option.words}"
        columns = "".join(f"; {name}: {cell}" for name, cell in option.columns.items())
        show(f"{number if _numbered(review) else '':>3} {share:>6}  {option.key}{words}{columns}")
