"""Random draws of a history, of a usual flow like it, and of requests of kinds that it lacks."""

import csv
import random
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmarks.guards.office import Row

OUT_OF_SCOPE = "oos"


@dataclass(frozen=True)
class DataSet:
    name: str
    column: str
    labels: int
    job_rows: int
    max_error: float


SETS = (
    DataSet("spb_requests", "label", 1_000, 1_000, 0.05),
    DataSet("ryazan_requests", "category", 1_000, 400, 0.1),
    DataSet("clinc150", "label", 2_000, 1_000, 0.05),
)


@dataclass(frozen=True)
class Draw:
    of: DataSet
    random: random.Random
    options: dict[str, str]
    history: list[Row]
    longer_history: list[Row]
    """Of 3,000 labels, where the set has so many."""
    usual: list[Row]
    new: list[Row]
    out_of_scope: list[Row]

    def job(self, new_share: float = 0, rows: int | None = None) -> list[Row]:
        rows = rows or self.of.job_rows
        new = round(rows * new_share)
        chosen = self.random.sample(self.new, new) + self.random.sample(self.usual, rows - new)
        return self.random.sample(chosen, rows)


@cache
def _read(path: Path, column: str) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return [{"text": row["text"], "label": row[column]} for row in csv.DictReader(file)]


def draw(data: Path, of: DataSet, seed: int) -> Draw:
    """The new kinds are whole options, none of them large. They are on offer, and have no label.

    Labels come from `train` and the flow from `test`, which is topped up from `train` where it is too small.
    """
    rng = random.Random(seed)
    train, test = (_read(data / of.name / f"{part}.csv", of.column) for part in ("train", "test"))
    sizes = Counter(row["label"] for row in train + test if row["label"] != OUT_OF_SCOPE)
    new_keys, total = set(), 0
    for key in rng.sample(sorted(sizes), len(sizes)):
        if sizes[key] < 0.1 * sizes.total() and total < max(0.06 * sizes.total(), 0.3 * of.job_rows):
            new_keys.add(key)
            total += sizes[key]

    def old(rows: list[Row]) -> list[Row]:
        kept = [row for row in rows if row["label"] in sizes and row["label"] not in new_keys]
        return rng.sample(kept, len(kept))

    history, usual = old(train), old(test)
    if len(usual) < 2 * of.job_rows:
        history, usual = history[: of.labels], usual + history[of.labels :]
    return Draw(
        of,
        rng,
        {key: key.replace("_", " ") for key in sorted(sizes)},
        history[: of.labels],
        history[:3_000],
        usual,
        [row for row in train + test if row["label"] in new_keys],
        [row for row in test if row["label"] == OUT_OF_SCOPE],
    )
