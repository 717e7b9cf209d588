"""A task drafted from an export's label columns."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from razbor.contracts import limits
from razbor.contracts.errors import InputError
from razbor.contracts.model import NONE_NAME
from razbor.contracts.policy import DEFAULT_MAX_ERROR
from razbor.contracts.table import Table
from razbor.contracts.task import Task
from razbor.contracts.validation import parse
from razbor.pipeline.drafting import nesting, survey
from razbor.pipeline.drafting.evidence import Evidence, evidence
from razbor.pipeline.drafting.findings import counted, findings
from razbor.pipeline.drafting.tidying import tidied
from razbor.pipeline.learning.history import Use, read_labels

_STEM_CHARACTERS = 100


@dataclass(frozen=True)
class Wishes:
    """What the user said outright."""

    name: str | None = None
    model: str | None = None
    embedder: str | None = None
    max_error: float | None = None
    text_column: str | None = None


@dataclass(frozen=True)
class DraftQuestion:
    columns: list[str]
    """From the top level down."""
    tree: nesting.Grown
    yes_no: bool

    @property
    def name(self) -> str:
        return " ".join(self.columns[-1].replace("=", " ").split())[: limits.NAME_CHARACTERS] or "question"

    @cached_property
    def options(self) -> dict[str, dict[str, str]]:
        """By key, whatever the key does not say."""
        keys = self.tree.keys()
        return {
            key: ({} if key == path[-1] else {"words": path[-1]})
            | ({"parent": keys[path[:-1]]} if path[:-1] else {})
            for path, key in keys.items()
        }

    @property
    def settings(self) -> dict[str, Any]:
        if self.yes_no:
            return {"column": self.columns, "type": "boolean", "question": f"{self.name.rstrip('?')}?"}
        return {"column": self.columns, "options": self.options}


@dataclass(frozen=True)
class Draft:
    task: Task
    questions: list[DraftQuestion]
    rows: int
    findings: list[str]
    evidence: list[Evidence]


def draft(export: survey.Export, label_columns: Sequence[str], stem: str, wishes: Wishes) -> Draft:
    """`stem` begins the task's name, unless that is given."""
    readable = export.readable()
    columns = [tidied(column, readable.cells(column)) for column in export.label_columns(label_columns)]
    questions, found = [], []
    for levels in nesting.chains(columns):
        tree = nesting.grown(levels)
        if len(tree.rows) - len(tree.inner) < 2:
            raise InputError(
                f"The column {levels[-1].column!r} has the same answer in every row, and a question needs two. "
                "Name another column, or export more rows."
            )
        questions.append(DraftQuestion([level.column for level in levels], tree, levels[0].yes_no))
        found += findings(levels, tree)
    task = _task(questions, stem, wishes)
    labels = {own.column: own.labels for own in columns}
    return Draft(
        task,
        questions,
        len(readable.records),
        found + _rehearsal(task, export),
        evidence(readable, labels),
    )


def _task(questions: Sequence[DraftQuestion], stem: str, wishes: Wishes) -> Task:
    # Labels belong to a name, and different histories are often called alike.
    digest = hashlib.sha256(ascii([(own.columns, sorted(own.options)) for own in questions]).encode())
    settings = {
        "name": wishes.name or f"{stem[:_STEM_CHARACTERS]}-{digest.hexdigest()[:4]}",
        "model": wishes.model or NONE_NAME,
        "embedder": wishes.embedder,
        "text_column": wishes.text_column,
        "review": {"max_error": DEFAULT_MAX_ERROR if wishes.max_error is None else wishes.max_error},
    }
    if len(questions) == 1:
        return parse(Task, settings | questions[0].settings, "The task")
    asked = {own.name: own.settings for own in questions}
    if len(asked) < len(questions):
        raise InputError("Two label columns have nearly the same header. Rename one.")
    return parse(Task, settings | {"questions": asked}, "The task")


def _rehearsal(task: Task, export: survey.Export) -> list[str]:
    """The import itself, so that what it would refuse or hold back shows now."""
    table = Table(export.records, export.names, export.columns)
    read = read_labels(task, table, Use(for_threshold=True))
    found = [
        f"{name}: its blank rows are unlike the labelled ones, so the history looks easier than the flow and will "
        "set no threshold. Fill them in, with `none` where no option fits."
        for name, (facts, _) in zip((own.header("") for own in task.asked.values()), read, strict=True)
        if not any(fact.chance for fact in facts)
    ]
    worst = max((account for _, account in read), key=lambda own: own.skipped)
    if worst.skipped:
        found.append(f"{counted(worst.skipped, 'row')} will be skipped, such as {worst.faults[0]}")
    return found
