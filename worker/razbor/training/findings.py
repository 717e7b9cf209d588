"""From every cell's scores to figures, tests and advice."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from razbor.contracts.comparison import Cell, Difference, HurtOption, View
from razbor.deciding import metrics
from razbor.deciding.inputs import Floats, Ints, Mask
from razbor.training import statistics
from razbor.training.cells import Logits, outcome
from razbor.training.labelled import Labelled

SIGNIFICANT = 0.05

Place = tuple[str, str]
"""A model and a wording."""


@dataclass(frozen=True)
class Grid:
    """`labels` group the rows for the bootstrap. `strict` is by wording."""

    task: Labelled
    logits: dict[Place, Logits]
    answers: Ints
    labels: Ints
    strict: dict[str, Mask]

    @property
    def first(self) -> Place:
        return next(iter(self.logits))

    def views(self, place: Place) -> Iterator[tuple[View, Mask]]:
        """Those that say something new, each with its rows."""
        logits, strict = self.logits[place], self.strict[place[1]]
        everyone = np.ones(len(self.answers), bool)
        yield "all", everyone
        if (np.isfinite(logits.all) != np.isfinite(logits.five)).any():
            yield "five", everyone
        if strict.any() and not strict.all():
            yield "strict", strict

    def outcome(self, place: Place, view: View, rows: Mask | slice = slice(None)) -> tuple[Floats, Mask]:
        logits = self.logits[place]
        return outcome((logits.five if view == "five" else logits.all)[rows], self.answers[rows])


def cells(grid: Grid) -> list[Cell]:
    found = []
    for place in grid.logits:
        for view, rows in grid.views(place):
            confidence, right = grid.outcome(place, view, rows)
            cell = Cell(
                model=place[0],
                wording=place[1],
                view=view,
                rows=len(right),
                accuracy=metrics.accuracy(~right),
                interval=statistics.label_interval(right.astype(int), grid.labels[rows]),
                aurc=metrics.aurc(confidence, ~right),
                confident_errors=statistics.confident_errors(confidence, ~right),
            )
            found.append(cell)
    return found


def differences(grid: Grid) -> list[Difference]:
    found = []
    for model, wording in grid.logits:
        rivals = {"model": (grid.first[0], wording), "wording": (model, grid.first[1])}
        for of, rival in rivals.items():
            for view, rows in grid.views((model, wording)) if rival != (model, wording) else ():
                before, after = (grid.outcome(place, view, rows)[1] for place in (rival, (model, wording)))
                change = after.astype(int) - before
                about = {"model": model, "wording": wording, "view": view, "of": of, "rows": len(change)}
                size = {
                    "gain": change.mean(),
                    "interval": statistics.label_interval(change, grid.labels[rows]),
                }
                found.append(about | size | _test(before, after))
    return [Difference.model_validate(fields) for fields in _corrected(found)]


def hurt_options(grid: Grid) -> list[HurtOption]:
    """For each option of the first wording, the other words that help most, if they measurably do."""
    found = []
    own = grid.task.wordings.get(grid.first[1], ())
    for model, wording in grid.logits:
        before = grid.outcome((model, grid.first[1]), "all")[1]
        for option, words in enumerate(grid.task.wordings.get(wording, ())):
            if words != own[option]:
                after = _with_other_words(grid, (model, wording), option)
                about = {"model": model, "key": grid.task.keys[option], "words": own[option]}
                found.append(about | {"better_words": words} | _test(before, after))
    tested = [HurtOption.model_validate(fields) for fields in _corrected(found)]
    best: dict[tuple[str, str], HurtOption] = {}
    for hurt in sorted(tested, key=lambda hurt: hurt.broken - hurt.fixed):
        if hurt.fixed > hurt.broken and hurt.holm < SIGNIFICANT:
            best.setdefault((hurt.model, hurt.key), hurt)
    return list(best.values())


def _with_other_words(grid: Grid, place: Place, option: int) -> Mask:
    """Which rows are right when this option alone takes the words of this wording."""
    first = (place[0], grid.first[1])
    if not grid.logits[place].pointwise:
        # Its scores cannot be mixed between wordings, so only the option's own rows are looked at.
        return np.where(grid.answers == option, grid.outcome(place, "all")[1], grid.outcome(first, "all")[1])
    mixed = grid.logits[first].all.copy()
    mixed[:, option] = grid.logits[place].all[:, option]
    return outcome(mixed, grid.answers)[1]


def _test(before: Mask, after: Mask) -> dict[str, Any]:
    fixed, broken = int(np.sum(after & ~before)), int(np.sum(before & ~after))
    return {"fixed": fixed, "broken": broken, "p": statistics.mcnemar(fixed, broken)}


def _corrected(tests: list[dict[str, Any]]) -> list[dict[str, Any]]:
    adjusted = statistics.holm([test["p"] for test in tests])
    return [test | {"holm": holm} for test, holm in zip(tests, adjusted, strict=True)]


def advice(grid: Grid, tested: list[Difference]) -> list[str]:
    first_model, first_wording = grid.first

    def rivals(of: Literal["model", "wording"]) -> list[Difference]:
        return [test for test in tested if test.of == of and test.view == "all"]

    lines = []
    if models := [test for test in rivals("model") if test.wording == first_wording]:
        lines.append(f"Under the wording {first_wording}: {_verdict(models, 'model', first_model)}")
    for model in dict.fromkeys(test.model for test in rivals("wording")):
        wordings = [test for test in rivals("wording") if test.model == model]
        lines.append(f"With {model}: {_verdict(wordings, 'wording', first_wording)}")
    return lines


def _verdict(tests: list[Difference], of: str, first: str) -> str:
    better = [test for test in tests if test.gain > 0 and test.holm < SIGNIFICANT]
    if not better:
        return f"keep the {of} {first}. No other is measurably better on these rows."
    best = max(better, key=lambda test: test.gain)
    return f"use the {of} {getattr(best, of)}. It is right in {best.gain:.1%} more of the rows than {first}."
