"""`match`: which entry of a registry a name stands for, whatever scripts the two are in."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection

from razbor.contracts import limits
from razbor.contracts.errors import InputError
from razbor.contracts.model import NAME_ENCODER, ModelRef
from razbor.contracts.result import Answer
from razbor.contracts.review import ReviewOption
from razbor.contracts.row import Row
from razbor.contracts.table import ColumnNames
from razbor.contracts.task import NONE, NONE_WORDS
from razbor.kinds.kind import Kind, Options
from razbor.kinds.match.columns import name_columns
from razbor.scoring.names.words import words_of
from razbor.store.catalog.registry import added_at, entries
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.learning.calibrations import Fitted
from razbor.store.ledger.decisions import StoredResult

if TYPE_CHECKING:
    from razbor.kinds.judge import Fit, Judge, Lesson


class Match(Kind):
    subject = "name"
    built_in = NAME_ENCODER

    def text_columns(self, cells: Mapping[str, Any], names: ColumnNames) -> tuple[str, ...]:
        usual = (
            ("name",) if "name" in cells and names.text not in cells else super().text_columns(cells, names)
        )
        return name_columns(tuple(cells), next(iter(usual), None))

    def read(self, row: Row) -> None:
        if len(row.text) > limits.NAME_CHARACTERS or len(words := words_of(row.text)) > limits.NAME_WORDS:
            raise InputError(
                f"name: longer than the limit of {limits.NAME_CHARACTERS} characters or {limits.NAME_WORDS} words"
            )
        if not words:
            raise InputError("name: empty")

    def answer(self, given: Answer, own: Options | None, proposed: str | None = None) -> str | None:
        if not isinstance(given, str):
            return None
        return NONE if given.casefold() in NONE_WORDS else given

    def how_to_answer(self, own: Options | None) -> str:
        return "An answer is an id in the task's registry, or `none` for a name that is not in it."

    def unknown(self, connection: Connection, task_id: int, answers: Collection[str]) -> set[str]:
        return set(answers) - {NONE} - added_at(connection, task_id, answers).keys()

    def category(self, answer: str) -> str:
        return NONE if answer == NONE else "match"

    def outcome(self, result: StoredResult) -> dict[str, Any]:
        shares = result.keys and dict(zip(result.keys, result.probabilities or (), strict=True))
        return {"choice": result.choice, "confidence": result.confidence, "probabilities": shares}

    def offer(
        self, connection: Connection, task_id: int, result: StoredResult, *, blind: bool
    ) -> dict[str, Any]:
        shares = self.outcome(result)["probabilities"] or {}
        options = [
            ReviewOption(
                key=entry.id,
                words=" / ".join(entry.names),
                probability=None if blind else shares[entry.id],
                columns=entry.columns,
            )
            for entry in entries(connection, task_id, list(shares))
        ]
        return {"options": sorted(options, key=lambda option: option.words) if blind else options}

    def pin(self, model: str) -> ModelRef:
        from razbor.scoring.checkpoints.locate import resolve_names

        return resolve_names(model)

    def judge(self, database: Database, version: Version, fitted: Fitted | None) -> "Judge":
        from razbor.kinds.match.judge import NameJudge

        return NameJudge(database, version, fitted)

    def fit(self, database: Database, version: Version, lesson: "Lesson") -> "Fit":
        from razbor.kinds.match.judge import fit_names

        return fit_names(database, version, lesson.labels)
