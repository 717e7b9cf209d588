"""The columns of a results file."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    # Readers import this module, and need no pydantic.
    from razbor.contracts.tree import Tree

BEFORE_PROBABILITIES = ("status", "choice", "confidence")
AFTER_PROBABILITIES = ("score", "reason", "answer", "model", "calibration", "path")
OUTCOME_FIELDS = frozenset((*BEFORE_PROBABILITIES, "probabilities", "fields", *AFTER_PROBABILITIES))
FORM_FIELDS = OUTCOME_FIELDS | {"questions"}
# Only a tree's results have it. Elsewhere an input column of this name stays as it is.
BRANCH = "branch"
_OF_TREES = (BRANCH, "answer_path")
_OF_QUESTIONS = ("answer", "status", "confidence")
_OF_FORM = ("status", "reason", "model", "calibration")
_PREFIXES = tuple(f"{part}:" for part in (*_OF_QUESTIONS, *_OF_TREES))

# A row's input cells, and its outcome.
ExportRow = tuple[Mapping[str, Any], Mapping[str, Any]]


def is_output(columns: Collection[str]) -> bool:
    """Whether a row comes from a results file, even one that somebody has trimmed."""
    return ("choice" in columns and "confidence" in columns) or any(
        str(column).startswith(_PREFIXES) for column in columns
    )


def is_outcome(column: str) -> bool:
    name = column
    while name.startswith("input_"):
        name = name.removeprefix("input_")
    return name in (*FORM_FIELDS, *_OF_TREES) or name.startswith(("p:", "value:", *_PREFIXES))


def input_names(columns: Collection[str], reserved: Collection[str] = OUTCOME_FIELDS) -> dict[str, str]:
    """What each input column is called in the output: one named like ours steps aside."""
    taken = {*columns, *reserved}
    names = {}
    for column in columns:
        name = column
        if column in reserved:
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
        names[column] = name
    return names


@dataclass(frozen=True)
class Layout:
    """Results as a flat table. `columns` is every input column that occurs in them, in order."""

    columns: Sequence[str]
    option_keys: Sequence[str] = ()
    fields: Sequence[str] = ()
    for_machines: Collection[str] = ()
    """Input columns that a workbook leaves out: no person reads them, and no cell would hold them."""
    questions: Sequence[str] = ()
    """Of a form. Its table has a few columns for each, and no probabilities."""
    trees: Mapping[str | None, "Tree"] = field(default_factory=dict)
    """By question. A table has each one's branch, and its answer's path in words."""

    @property
    def reserved(self) -> frozenset[str]:
        """The fields of an outcome."""
        return FORM_FIELDS if self.questions else OUTCOME_FIELDS | {BRANCH} if self.trees else OUTCOME_FIELDS

    @property
    def _branch_columns(self) -> list[str]:
        return [part if name is None else f"{part}:{name}" for name in self.trees for part in _OF_TREES]

    def _branches(self, outcome: Mapping[str, Any]) -> Iterator[str | None]:
        for name, tree in self.trees.items():
            own = outcome if name is None else outcome["questions"][name]
            yield from (own[BRANCH], own["answer"] and tree.title(own["answer"]))

    @property
    def probability_columns(self) -> list[str]:
        if self.questions:
            return [f"confidence:{name}" for name in self.questions]
        return [f"p:{key}" for key in self.option_keys or self.fields] or ["probabilities"]

    @property
    def _field_columns(self) -> list[str]:
        return [f"{part}:{name}" for part in ("answer", "value") for name in self.fields]

    @property
    def header(self) -> list[str]:
        if self.questions:
            own = [
                *(f"{part}:{name}" for part in _OF_QUESTIONS for name in self.questions),
                *_OF_FORM,
                *self._branch_columns,
            ]
        else:
            own = [
                *BEFORE_PROBABILITIES,
                *self._branch_columns,
                *self._field_columns,
                *self.probability_columns,
                *AFTER_PROBABILITIES,
            ]
        return [*input_names(self.columns, self.reserved.union(own)).values(), *own]

    def parts(self, results: Iterable[ExportRow]) -> Iterator[tuple[list[Any], list[Any], list[Any]]]:
        """Each row's values before, in and after the probability columns."""
        for cells, outcome in results:
            if self.questions:
                answers, states, confidences = (
                    [own[part] for own in outcome["questions"].values()] for part in _OF_QUESTIONS
                )
                yield (
                    [*map(cells.get, self.columns), *answers, *states],
                    confidences,
                    [*map(outcome.get, _OF_FORM), *self._branches(outcome)],
                )
                continue
            before = [*map(cells.get, self.columns), *map(outcome.get, BEFORE_PROBABILITIES)]
            probabilities = outcome.get("probabilities")
            if self.trees:
                before += self._branches(outcome)
            if self.fields:
                before += [
                    (outcome[part] or {}).get(name) for part in ("answer", "choice") for name in self.fields
                ]
                probabilities = {name: own["confidence"] for name, own in (outcome["fields"] or {}).items()}
            middle = [*map((probabilities or {}).get, self.option_keys or self.fields)] or [probabilities]
            yield before, middle, [*map(outcome.get, AFTER_PROBABILITIES)]

    def rows(self, results: Iterable[ExportRow]) -> Iterator[list[Any]]:
        return (before + middle + after for before, middle, after in self.parts(results))
