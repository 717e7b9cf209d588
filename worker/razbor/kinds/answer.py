"""How a question's answers are typed, compared and shown. They are stored as text, whatever their shape."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import ClassVar, NamedTuple

from sqlalchemy import Connection

from razbor.contracts.options import Options
from razbor.contracts.question import Question
from razbor.contracts.result import Answer, Details
from razbor.contracts.review import ReviewField, ReviewOption
from razbor.store.catalog.tasks import Version
from razbor.store.ledger.decisions import Decision


class Offer(NamedTuple):
    """What a reviewer chooses from."""

    options: Sequence[ReviewOption] = ()
    fields: Sequence[ReviewField] = ()
    branches: Sequence[ReviewOption] = ()


class AnswerType(ABC):
    """`own` is always the options that a row brought with it, if it did."""

    ordered: ClassVar[bool] = False

    @abstractmethod
    def parse(self, given: Answer, own: Options | None, proposed: str | None = None) -> str | None:
        """What to store for a person's answer, however it was typed; None if it is no answer."""

    @abstractmethod
    def how_to_answer(self, own: Options | None) -> str: ...

    def unknown(self, connection: Connection, task_id: int, answers: Collection[str]) -> set[str]:
        """Those of `parse`'s results that name something that is not stored."""
        return set()

    def agrees(self, choice: str, answer: str) -> bool:
        return choice == answer

    def is_enough(self, answer: str) -> bool:
        """False for a node of a tree that is above the depth that the question asks for."""
        return True

    def shown(self, stored: str | None) -> Answer | None:
        return stored

    def category(self, answer: str) -> str | None:
        """What the report counts an answer as. A report outlives a purge, so it is never a row's own data."""
        return None

    def choices(self, own: Options | None) -> dict[str, str | None]:
        """Every answer that a row can have, with its words; empty if they cannot be listed."""
        return {}

    @abstractmethod
    def meaning(self) -> object:
        """Equal for two questions if, lists of options aside, a label of one is a fair answer to the other."""

    def check_successor(self, question: Question) -> None:
        """Refuse a new definition under which this one's labels would mean something else."""
        return

    def warnings(self) -> list[str]:
        return []

    @abstractmethod
    def details(self, decision: Decision, own: Options | None) -> Details: ...

    def reranked(
        self, connection: Connection, version: Version, decision: Decision, answers: Mapping[int, str]
    ) -> Decision:
        """As it stands once people have given these answers, by slot, to the row's other questions."""
        return decision

    @abstractmethod
    def offer(
        self, connection: Connection, task_id: int, decision: Decision, own: Options | None, *, blind: bool
    ) -> Offer:
        """`blind` hides the model's opinion."""
