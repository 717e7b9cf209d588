"""The columns of a results file."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

BEFORE_PROBABILITIES = ("status", "choice", "confidence")
AFTER_PROBABILITIES = ("score", "reason", "answer", "model", "calibration", "path")
OUTCOME_FIELDS = frozenset((*BEFORE_PROBABILITIES, "probabilities", *AFTER_PROBABILITIES))

# A row's input cells, and its outcome.
Result = tuple[Mapping[str, Any], Mapping[str, Any]]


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
    """Results as a flat table."""

    columns: Sequence[str]
    option_keys: Sequence[str]

    @property
    def probability_columns(self) -> list[str]:
        return [f"p:{key}" for key in self.option_keys] or ["probabilities"]

    @property
    def header(self) -> list[str]:
        inputs = input_names(self.columns, OUTCOME_FIELDS.union(self.probability_columns))
        return [*inputs.values(), *BEFORE_PROBABILITIES, *self.probability_columns, *AFTER_PROBABILITIES]

    def parts(self, results: Iterable[Result]) -> Iterator[tuple[list[Any], list[Any], list[Any]]]:
        """Each row's values before, in and after the probability columns."""
        for cells, outcome in results:
            probabilities = outcome.get("probabilities")
            yield (
                [*map(cells.get, self.columns), *map(outcome.get, BEFORE_PROBABILITIES)],
                [*map((probabilities or {}).get, self.option_keys)] or [probabilities],
                [*map(outcome.get, AFTER_PROBABILITIES)],
            )

    def rows(self, results: Iterable[Result]) -> Iterator[list[Any]]:
        return (before + middle + after for before, middle, after in self.parts(results))
