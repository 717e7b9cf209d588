"""All that the pipeline asks of a decision type. Answers are stored as text, whatever their shape."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from sqlalchemy import Connection

from razbor.contracts.errors import InputError
from razbor.contracts.model import ModelRef
from razbor.contracts.result import Answer
from razbor.contracts.row import Context, Reading, Row
from razbor.contracts.table import ColumnNames, Subject
from razbor.contracts.task import Task
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.learning.calibrations import Fitted
from razbor.store.ledger.decisions import StoredResult

if TYPE_CHECKING:
    from razbor.kinds.judge import Fit, Judge, Lesson

Options = dict[str, str]


@dataclass(frozen=True)
class Kind(ABC):
    """Every command builds one, so arrays and models are imported only by `judge` and `fit`."""

    task: Task

    subject: ClassVar[Subject] = "text"
    """What a row is about. A task keeps it through all its versions, since its labels depend on it."""
    built_in: ClassVar[ModelRef | None] = None
    """The model that it uses unless the task names another; None for the installation's own."""

    # Rows

    def own_fields(self) -> tuple[str, ...]:
        """The fields of a row, beside its id and its text, that this task reads."""
        return ()

    def text_columns(self, cells: Mapping[str, Any], names: ColumnNames) -> tuple[str, ...]:
        """The cells that make a row's text. A program's rows have no header to have been looked through."""
        for column in (names.text, "text", "context", "input"):
            if column is not None and column in cells:
                return (column,)
        return ()

    def read(self, row: Row) -> Reading | None:
        """Check a row, and return what must be stored of it beside its text, question and options."""
        if not row.text:
            raise InputError("text: empty")
        return None

    def question(self, own: str | None) -> str | None:
        return self.task.question or own

    def trains_only(self, cells: Mapping[str, Any]) -> bool:
        """Whether a labelled row says of itself that it is no sample of the flow."""
        return False

    # Answers

    @abstractmethod
    def answer(self, given: Answer, own: Options | None, proposed: str | None = None) -> str | None:
        """What to store for a person's answer, however it was typed; None if it is no answer."""

    @abstractmethod
    def how_to_answer(self, own: Options | None) -> str: ...

    def unknown(self, connection: Connection, task_id: int, answers: Collection[str]) -> set[str]:
        """Those of `answer`'s results that name something that is not stored."""
        return set()

    def agrees(self, choice: str, answer: str) -> bool:
        return choice == answer

    def shown(self, stored: str | None) -> Answer | None:
        return stored

    def category(self, answer: str) -> str | None:
        """What the report counts an answer as. A report outlives a purge, so it is never a row's own data."""
        return None

    def options(self, own: Options | None) -> Options:
        return {}

    def outcomes(self, own: Options | None) -> list[str]:
        """The keys that a row can be answered with, if they can be listed."""
        return []

    def asked(self) -> object:
        """Equal for two versions if a label given under one is a fair answer under the other."""
        return self.subject

    def check_successor(self, task: Task) -> None:
        """Refuse a new definition under which this one's labels would mean something else."""
        return

    # Results and reviews

    @abstractmethod
    def outcome(self, result: StoredResult) -> dict[str, Any]:
        """A result's `choice`, `confidence` and `probabilities`, and any field of the type's own."""

    @abstractmethod
    def offer(
        self, connection: Connection, task_id: int, result: StoredResult, *, blind: bool
    ) -> dict[str, Any]:
        """The fields of a review that a person chooses from. `blind` hides the model's opinion."""

    def columns(self, cells: dict[str, Any]) -> dict[str, Any]:
        """A row's cells as a reviewer sees them."""
        return cells

    def warnings(self) -> list[str]:
        return []

    # Deciding and learning

    def pin(self, model: str) -> ModelRef:
        from razbor.scoring.checkpoints.locate import resolve

        return resolve(model)

    @abstractmethod
    def judge(self, database: Database, version: Version, fitted: Fitted | None) -> "Judge": ...

    @abstractmethod
    def fit(self, database: Database, version: Version, lesson: "Lesson") -> "Fit": ...

    def cached(self, model: ModelRef, rows: Sequence[Context]) -> list[str]:
        """The digests under which the rows' scores may be stored."""
        return []
