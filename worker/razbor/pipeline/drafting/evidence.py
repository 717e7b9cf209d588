"""The other columns that say something of the labels, and so may be worth naming under `reads`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import log

from razbor.contracts import limits
from razbor.pipeline.drafting.findings import quoted
from razbor.pipeline.drafting.survey import Categories, Export, category_columns

# So many rows' worth of the overall shares are mixed into each value's own.
_PRIOR_ROWS = 10
# What a column must save: a share of the labels' entropy, and more nats than chance gives.
_LEAST_SHARE, _LEAST_NATS = 0.02, 7.0
_GIVES_AWAY = 0.7


@dataclass(frozen=True)
class Evidence:
    column: str
    labels: str
    explained: float
    """The share of the labels' entropy that it removes."""
    example: str
    suspect: bool
    """It looks like another of the operators' answers."""

    def __str__(self) -> str:
        return (
            f"{self.column!r} removes {self.explained:.0%} of the uncertainty about {self.labels!r}. {self.example}"
            + " It may well be filled in afterwards." * self.suspect
        )


def evidence(export: Export, labels: Mapping[str, Sequence[str]]) -> list[Evidence]:
    """For each column that says something, the label column that it says most of. The strongest come first."""
    found = []
    for column in (own for own in category_columns(export) if own.column not in labels):
        cells = export.cells(column.column)
        telling = filter(None, (_evidence(column, cells, name, own) for name, own in labels.items()))
        found += sorted(telling, key=lambda own: own.explained)[-1:]
    return sorted(found, key=lambda own: -own.explained)[: limits.READ_COLUMNS]


def _evidence(column: Categories, cells: Sequence[str], name: str, labels: Sequence[str]) -> Evidence | None:
    """Each row is predicted from the other rows, so a column of rare values cannot just repeat its labels."""
    pairs = Counter((cell, label) for cell, label in zip(cells, labels, strict=True) if label)
    values, overall = Counter(cell for cell, _ in pairs.elements()), Counter(filter(None, labels))
    total = overall.total()
    shares = {label: rows / total for label, rows in overall.items()}
    saved = {
        (cell, label): rows
        * log(((rows - 1) / shares[label] + _PRIOR_ROWS) / (values[cell] - 1 + _PRIOR_ROWS))
        for (cell, label), rows in pairs.items()
        if cell
    }
    entropy, nats = -sum(rows * log(shares[label]) for label, rows in overall.items()), sum(saved.values())
    if nats < max(_LEAST_NATS, _LEAST_SHARE * entropy):
        return None
    cell, label = max(saved, key=saved.__getitem__)
    example = (
        f"Where it is {quoted(cell)}, {quoted(label)} has {pairs[cell, label] / values[cell]:.0%} of the rows, "
        f"and {shares[label]:.0%} overall."
    )
    explained = nats / entropy
    return Evidence(
        column.column, name, explained, example, column.named_like_labels or explained >= _GIVES_AWAY
    )
