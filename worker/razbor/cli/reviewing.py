"""Answering reviews in the terminal, one after another."""

from dataclasses import dataclass, field

from razbor import Client
from razbor.cli.menus import menu_for
from razbor.cli.registry import show_entries
from razbor.cli.terminal import say, show
from razbor.contracts.errors import ConflictError, InputError
from razbor.contracts.result import Answer
from razbor.contracts.review import Review


class _Card:
    """A review on screen, with what has been typed for it and not yet sent."""

    def __init__(self, review: Review) -> None:
        self.review = review
        self.given: dict[str, str | None] = {}
        """A form's answers, or the fields to correct."""
        _show_row(review)
        self.ask_next(review)

    def ask_next(self, ranked: Review) -> bool:
        """False if no question is left."""
        for name, asked in (ranked.questions or {"": ranked}).items():
            if asked.status == "review" and name not in self.given:
                self.name, self.menu = name, menu_for(asked)
                if title := " ".join(filter(None, [name and f"{name}:", asked.question])):
                    show(title)
                self.menu.show()
                return True
        return False

    @property
    def hint(self) -> str:
        return {
            "extraction": "field=value to correct; Enter: all is right now;",
            "match": f"number or id;{self.menu.confirming} none; /find WORDS",
            "form": f"{self.menu.hint.rstrip(';')}; QUESTION=KEY changes another answer;",
        }.get(self.review.type, self.menu.hint)


@dataclass
class Sitting:
    client: Client
    answered: list[Review] = field(default_factory=list)

    def work_on(self, review: Review) -> bool:
        """Ask until the review is settled. False means that the person wants to stop."""
        card: _Card | None = _Card(review)
        while card is not None:
            menu, typed = card.menu, _read_line(card.hint)
            try:
                card = self._obey(card, typed)
            except InputError as error:
                say(menu.like(typed) or str(error))
            except ConflictError as error:
                say(str(error))
                break
        return typed != "/quit"

    def _obey(self, card: _Card, typed: str) -> _Card | None:
        """The card to go on with; None once it has left this person's hands."""
        review, reviews = card.review, self.client.reviews
        if typed in ("/quit", "/skip"):
            (reviews.skip if typed == "/skip" else reviews.release)(review.id, review.token)
            return None
        if typed == "/undo":
            return self._undo(card)
        if typed.startswith("/find "):
            show_entries(self.client.registry.search(review.task, typed.removeprefix("/find ")))
            return card
        if review.fields and typed != "/all":
            return self._correct(card, typed)
        if review.questions:
            return self._fill_in(card, typed)
        if (answer := card.menu.meant(typed)) is None:
            return card
        self._send(card, answer)
        _echo(card, answer)
        return None

    def _undo(self, card: _Card) -> _Card:
        review, reviews = card.review, self.client.reviews
        if review.questions and card.given:
            say("Your answers on this card are taken back.")
            return _Card(reviews.renew(review.id, review.token))
        if not self.answered:
            raise InputError("There is no answer to take back.")
        last = self.answered.pop()
        reviews.release(review.id, review.token)
        return _Card(reviews.undo(last.id, last.token))

    def _correct(self, card: _Card, typed: str) -> _Card | None:
        if not typed:
            self._send(card, card.given)
            return None
        name, equals, value = (part.strip() for part in typed.partition("="))
        names = [own.name for own in card.review.fields]
        if not equals or name not in names:
            raise InputError(
                f"Type a field's name, `=` and its right value. The fields are: {', '.join(names)}."
            )
        card.given[name] = value or None
        return card

    def _fill_in(self, card: _Card, typed: str) -> _Card | None:
        review = card.review
        name, equals, key = (part.strip() for part in typed.partition("="))
        if not equals or name not in (review.questions or ()):
            name, key = card.name, card.menu.meant(typed)
        if key is None:
            return card
        ranked = self.client.reviews.rerank(review.id, review.token, card.given | {name: key})
        card.given[name] = key
        if name == card.name:
            _echo(card, key)
        if card.ask_next(ranked):
            return card
        self._send(card, card.given)
        return None

    def _send(self, card: _Card, answer: Answer) -> None:
        self.client.reviews.answer(card.review.id, card.review.token, answer)
        self.answered.append(card.review)


def _read_line(hint: str) -> str:
    try:
        return input(f"[{hint} /skip /undo /quit] > ").strip()
    except (EOFError, KeyboardInterrupt):
        return "/quit"


def _echo(card: _Card, answer: Answer) -> None:
    """In a tree, a number or a key says little of where the answer went."""
    if card.menu.asked.is_large:
        show(f"Answered: {card.menu.title(answer)}")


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
            show(f"{name}: {menu_for(own).title(own.answer)} ({own.status})")
