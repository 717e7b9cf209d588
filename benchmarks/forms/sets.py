"""The forms that are measured, and their draws of labels."""

import csv
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

Row = dict[str, str]
MAX_ERROR = 0.05


@cache
def _read(path: Path) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@dataclass(frozen=True)
class Form:
    folder: str
    questions: tuple[str, ...]
    labels: int
    reads: tuple[str, ...] = ()

    def rows(self, data: Path) -> tuple[list[Row], list[Row]]:
        return _read(data / self.folder / "train.csv"), _read(data / self.folder / "test.csv")

    def draw(self, data: Path, seed: int) -> tuple[list[Row], list[Row]]:
        """Labels from `train`, and all of `test`."""
        train, test = self.rows(data)
        return random.Random(seed).sample(train, self.labels), test

    def task(self, data: Path, name: str, questions: Sequence[str] = (), **settings: Any) -> dict[str, Any]:
        """With no audits, so that a row is held back only for what razbor sees in it."""
        train, test = self.rows(data)
        asked = {
            question: {"options": sorted({row[question] for row in train + test} - {""})}
            for question in questions or self.questions
        }
        usual = {"model": "none", "reads": self.reads, "review": {"max_error": MAX_ERROR, "audit": 0}}
        return {"name": name, "questions": asked, **usual, **settings}


RYAZAN = Form("ryazan_requests", ("category", "theme", "executor"), 1_200)
SPB = Form("spb_requests", ("label", "reason"), 3_000)
SPB_WITH_COLUMN = Form("spb_requests", ("reason",), 3_000, reads=("label",))
FORMS = (RYAZAN, SPB, SPB_WITH_COLUMN)
