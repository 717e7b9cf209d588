"""The table of error rates, as the terminal and the pages show it: a column for each rate."""

from collections.abc import Sequence
from typing import NamedTuple

from razbor.contracts.estimate import Growth, Saving
from razbor.contracts.language import Translator
from razbor.contracts.report import Rate, Share


class Line(NamedTuple):
    title: str
    shares: list[float | None]
    part_of: str | None = None
    """For a level of a tree, the title of its question's line."""


def heading_of(t: Translator, rate: Rate | Saving) -> str:
    if rate.max_error is None:
        return t("как задано в задаче", "as the task is set")
    return t(f"ошибок до {t.percent(rate.max_error)}", f"up to {t.percent(rate.max_error)} wrong")


def lines_of(t: Translator, rates: Sequence[Rate | Saving]) -> list[Line]:
    names = list(rates[0].questions)
    whole = t("Обращение целиком", "Whole requests") if names else t("Обращения", "Requests")
    lines = _with_levels(t, whole, rates)
    for name in names:
        lines += _with_levels(t, name, [own.questions[name] for own in rates])
    return lines


def _with_levels(t: Translator, title: str, shares: Sequence[Share]) -> list[Line]:
    lines, height = [Line(title, [own.accepted for own in shares])], max(len(own.levels) for own in shares)
    # The last level is worth a line only if the task stops above it.
    stops_above = any(own.levels and own.levels[-1] != own.accepted for own in shares)
    for level in range(1, height + stops_above):
        words = t(f"если достаточно уровня {level} из {height}", f"if level {level} of {height} is enough")
        lines.append(Line(words, [own.levels[level - 1] if own.levels else None for own in shares], title))
    return lines


def growth_lines(t: Translator, growth: Sequence[Growth]) -> list[tuple[str, list[Line]]]:
    """For each line of the table that has anything new to show: its title, and a line for each number of labels."""
    if not growth:
        return []
    tables = [{(own.part_of, own.title): own.shares for own in lines_of(t, size.rates)} for size in growth]
    return [
        (
            ", ".join(filter(None, key)),
            [
                Line(t.number(size.labels), table.get(key, [None] * len(shares)))
                for size, table in zip(growth, tables, strict=True)
            ],
        )
        for key, shares in tables[-1].items()
        if any(shares) and shares != tables[-1].get((None, key[0] or ""))
    ]
