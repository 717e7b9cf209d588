"""Which cells of a labelled row answer a question, and what they say."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile
from typing import Any, NamedTuple

from razbor.contracts.options import Options
from razbor.contracts.question import Question
from razbor.contracts.result import Answer
from razbor.contracts.table import ColumnNames, Record
from razbor.contracts.tree import Tree
from razbor.files.columns import column_named, listed
from razbor.kinds import intake
from razbor.kinds.answer import AnswerType
from razbor.kinds.options.spellings import first_answer, key_at, keys_named, means_blank


class Said(NamedTuple):
    written: str
    key: str | None
    """None if it is no answer to the question."""
    several: bool = False
    stray: bool = False


@dataclass
class LabelCells:
    name: str | None
    question: Question
    answer: AnswerType
    names: ColumnNames
    _several: list[int] = field(default_factory=list)
    _strays: list[int] = field(default_factory=list)
    _columns: dict[tuple[str, ...], list[str | None]] = field(default_factory=dict)
    _said: dict[tuple[str, ...], Said | None] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return "the task" if self.name is None else f"the question {self.name!r}"

    def read(self, record: Record, options: Options | None) -> Said | None:
        """None if the row has no label. `options` are the row's own."""
        columns, tree = self._found(record.cells), self.question.tree
        if not (columns and tree and self.question.columns):
            given = self._given(record.cells, columns)
            if given is None:
                return None
            written = given if isinstance(given, str) else f"with the keys {', '.join(given)}"
            return Said(written, self.answer.parse(given, options))
        cells = tuple(intake.cell_text(record.cells[column]) if column else "" for column in columns)
        if cells not in self._said:
            self._said[cells] = self._in_tree(tree, cells)
        if (said := self._said[cells]) is not None and said.key is not None:
            self._several += [record.line] * said.several
            self._strays += [record.line] * said.stray
        return said

    def _given(self, cells: Mapping[str, Any], columns: Sequence[str | None]) -> Answer | None:
        if self.name is None and (self.names.label or not columns):
            return intake.given_label(cells, self.names)
        if columns:
            return intake.as_label(cells[self.main_column(cells)])
        whole = cells.get(intake.label_column(cells, self.names))
        return intake.as_label(whole.get(self.name)) if isinstance(whole, Mapping) else None

    def _in_tree(self, tree: Tree, written: Sequence[str]) -> Said | None:
        """An export's cells, as people fill them in."""

        def known(cell: str) -> bool:
            return bool(keys_named(tree, cell) or self.answer.parse(cell, None))

        # Left out, rows with several answers would make the history look easier than the flow.
        cells = [
            cell if known(cell) else "" if means_blank(cell) else first_answer(cell, known) or cell
            for cell in written
        ]
        if not (filled := [cell for cell in cells if cell]):
            return None
        alone = self.answer.parse(filled[-1], None)
        key = (alone if len(cells) == 1 else None) or key_at(tree, cells) or alone
        if key is None and "" in dropwhile(lambda cell: not cell, reversed(cells)) and known(filled[-1]):
            # A name that several options share, with a blank where its parent should be.
            return None
        several = any(cell not in ("", own) for cell, own in zip(cells, written, strict=True))
        stray = any(keys_named(tree, cell).keys().isdisjoint(tree.path(key or "")) for cell in filled[:-1])
        return Said(" / ".join(filter(None, written)), key, several, stray)

    def _found(self, columns: Collection[str]) -> list[str | None]:
        """A flag's column, its own or, in razbor's output that has none, that of its answers. Empty for none."""
        if (key := tuple(columns)) not in self._columns:
            wanted = [self._headers] if self.name is None else [self._headers, (f"answer:{self.name}",)]
            found = ([column_named(header, key) for header in headers] for headers in wanted)
            self._columns[key] = next(filter(any, found), [])
        return self._columns[key]

    @property
    def _headers(self) -> tuple[str, ...]:
        if self.names.label is not None:
            return (self.names.label,)
        return self.question.columns or (() if self.name is None else (self.name,))

    def main_column(self, columns: Collection[str]) -> str:
        return next(filter(None, reversed(self._found(columns))), intake.label_column(columns, self.names))

    def missing(self, columns: Collection[str]) -> list[str]:
        if self._found(columns) or not self._headers:
            return []
        how = "with --label-column" if self.name is None else "as the question's `column`"
        return [
            f"There is no column {self._headers[-1]!r} for {self.title}. The columns are: "
            f"{listed(map(str, columns))}. If it is among them, name it {how}."
        ]

    def notes(self) -> list[str]:
        remarks = (
            (self._several, "with several answers in a cell", "The first is the label"),
            (self._strays, "whose label lies under another parent", "The deepest cell is the label"),
        )
        return [
            f"Rows {what}: {len(lines):,}, such as line {lines[0]}. {then}."
            for lines, what, then in remarks
            if lines
        ]
