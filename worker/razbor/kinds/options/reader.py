"""Reading a request: its text, the columns that the task `reads`, and any question or options of its own."""

from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any

from razbor.contracts import limits
from razbor.contracts.errors import InputError
from razbor.contracts.row import Clues, Row
from razbor.contracts.system_one import words_of
from razbor.contracts.table import ColumnNames, fold
from razbor.contracts.task import Task
from razbor.contracts.validation import as_text
from razbor.files.columns import listed
from razbor.kinds.options.answers import choice_of
from razbor.kinds.options.spellings import plain
from razbor.kinds.reader import RowReader


class TextReader(RowReader):
    def __init__(self, task: Task) -> None:
        self._reads, self._clue_columns = task.reads, task.clue_columns
        self._text_column = task.text_column
        self._needs_question = self._needs_options = False
        # A form's questions are all in its definition.
        if (sole := task.asked.get(None)) is not None:
            answer = choice_of(sole)
            asked = answer.question
            self.own_fields = tuple(
                field for field in ("question", "options") if getattr(asked, field) is None
            )
            self._needs_question = answer.yes_no and asked.question is None
            self._needs_options = asked.shared_options is None

    def text_columns(self, cells: Mapping[str, Any], names: ColumnNames) -> tuple[str, ...]:
        if names.text not in cells and self._text_column is not None and self._text_column in cells:
            return (self._text_column,)
        return super().text_columns(cells, names)

    def parse(self, row: Row) -> None:
        super().parse(row)
        if self._needs_question and row.question is None:
            raise InputError("no question: the task has none, so each row needs its own")
        if self._needs_options and row.options is None:
            raise InputError("no options: the task has none, so each row needs its own")

    def check_columns(self, columns: Collection[str]) -> None:
        present = {fold(str(column)) for column in columns} if self._reads else ()
        if missing := [column for column in self._reads if fold(column) not in present]:
            raise InputError(
                f"The task reads the column {missing[0]!r}, and the rows have none. Their columns are: "
                f"{listed(map(str, columns))}. Add it, even if it is empty, or take it out of the task's `reads`."
            )

    def clues(self, cells: Mapping[str, Any]) -> Clues | None:
        if not self._clue_columns:
            return None
        found = {
            name: _clue(cell)
            for column, cell in cells.items()
            if (name := _fold(column)) in self._clue_columns
        }
        return {name: value for name, value in found.items() if value} or None


@lru_cache(maxsize=limits.COLUMNS)
def _fold(column: object) -> str:
    return fold(str(column))


def _clue(cell: object) -> str:
    """A table library's NaN is an empty cell too."""
    return "" if cell != cell else plain(words_of(as_text(cell))[: limits.CLUE_CHARACTERS])
