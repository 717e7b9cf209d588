"""The columns of a results file."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

BEFORE_PROBABILITIES = ("status", "choice", "confidence")
AFTER_PROBABILITIES = ("score", "reason", "answer", "model", "calibration", "path")
OUTCOME_FIELDS = frozenset((*BEFORE_PROBABILITIES, "probabilities", "fields", *AFTER_PROBABILITIES))

# A row's input cells, and its outcome.
ExportRow = tuple[Mapping[str, Any], Mapping[str, Any]]


def is_output(columns: Collection[str]) -> bool:
    """Whether a row comes from a results file, even one that somebody has trimmed."""
    return "choice" in columns and "confidence" in columns


def is_outcome(column: str) -> bool:
    name = column
    while name.startswith("input_"):
        name = name.removeprefix("input_")
    return name in OUTCOME_FIELDS or name.startswith(("p:", "answer:", "value:"))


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
    option_keys: Sequence[str]
    fields: Sequence[str] = ()
    for_machines: Collection[str] = ()
    """Input columns that a workbook leaves out: no person reads them, and no cell would hold them."""

    @property
    def probability_columns(self) -> list[str]:
        return [f"p:{key}" for key in self.option_keys or self.fields] or ["probabilities"]

    @property
    def _field_columns(self) -> list[str]:
        return [f"{part}:{name}" for part in ("answer", "value") for name in self.fields]

    @property
    def header(self) -> list[str]:
        own = self._field_columns + self.probability_columns
        inputs = input_names(self.columns, OUTCOME_FIELDS.union(own))
        return [*inputs.values(), *BEFORE_PROBABILITIES, *own, *AFTER_PROBABILITIES]

    def parts(self, results: Iterable[ExportRow]) -> Iterator[tuple[list[Any], list[Any], list[Any]]]:
        """Each row's values before, in and after the probability columns."""
        for cells, outcome in results:
            before = [*map(cells.get, self.columns), *map(outcome.get, BEFORE_PROBABILITIES)]
            probabilities = outcome.get("probabilities")
            if self.fields:
                before += [
                    (outcome[part] or {}).get(name) for part in ("answer", "choice") for name in self.fields
                ]
                probabilities = {name: own["confidence"] for name, own in (outcome["fields"] or {}).items()}
            middle = [*map((probabilities or {}).get, self.option_keys or self.fields)] or [probabilities]
            yield before, middle, [*map(outcome.get, AFTER_PROBABILITIES)]

    def rows(self, results: Iterable[ExportRow]) -> Iterator[list[Any]]:
        return (before + middle + after for before, middle, after in self.parts(results))
