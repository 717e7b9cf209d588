"""The dates in a history's date column, as exports and spreadsheets write them."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from dateutil import parser

from razbor.contracts.errors import InputError

_RUSSIAN_MONTHS = (
    "январь января янв", "февраль февраля фев февр", "март марта мар", "апрель апреля апр", "май мая",
    "июнь июня июн", "июль июля июл", "август августа авг", "сентябрь сентября сен сент",
    "октябрь октября окт", "ноябрь ноября ноя нояб", "декабрь декабря дек",
)  # fmt: skip
_MONTHS: list[Any] = [
    (*english, *russian.split())
    for english, russian in zip(parser.parserinfo.MONTHS, _RUSSIAN_MONTHS, strict=True)
]
_EXCEL_DAY = re.compile(r"[2-6]\d{4}([.,]\d+)?")
_UNIX_TIME = re.compile(r"(\d{10})(\d{3}|\.\d+)?")
_SLASHED = re.compile(r"(\d\d?)[/-](\d\d?)[/-]\d\d")
_LONGEST = 60
# No date has these parts, so they show which ones a cell left out.
_NO_YEAR = datetime(4, 12, 28, 23, 59, 59)


class _Words(parser.parserinfo):
    MONTHS = _MONTHS
    JUMP = [*parser.parserinfo.JUMP, "г", "года", "в"]  # noqa: RUF012


_PARSER = parser.parser(_Words())


def read_dates(cells: Collection[str], now: datetime) -> dict[str, datetime]:
    """Those of the cells that are dates, and not in the future. A day with no time stands for its end."""
    day_first, dates = _is_day_first(cells), {}
    for cell in cells:
        with suppress(ValueError, OverflowError):
            if (date := _date(cell, day_first=day_first)) <= now + timedelta(days=2):
                dates[cell] = date
    return dates


def _is_day_first(cells: Collection[str]) -> bool:
    """For dates with slashes, which the column as a whole must settle."""
    slashed = {cell: (int(found[1]), int(found[2])) for cell in cells if (found := _SLASHED.match(cell))}
    day_first, month_first = (any(own[place] > 12 for own in slashed.values()) for place in (0, 1))
    unclear = [cell for cell, (first, second) in slashed.items() if first != second]
    if unclear and day_first == month_first:
        raise InputError(
            f"The date {min(unclear)!r} may have its day or its month first, and the other dates do not settle "
            "it. Write them as 31.12.2026 or 2026-12-31, or pass `--date-column none`."
        )
    return not month_first


def _date(cell: str, *, day_first: bool) -> datetime:
    if _EXCEL_DAY.fullmatch(cell):
        return (datetime(1899, 12, 30, 23, 59, 59) + timedelta(days=int(cell[:5]))).astimezone()
    if seconds := _UNIX_TIME.fullmatch(cell):
        return datetime.fromtimestamp(int(seconds[1]), UTC)
    day_first = day_first if _SLASHED.match(cell) else not cell[:4].isdigit()
    date = _PARSER.parse(cell[:_LONGEST], _NO_YEAR, dayfirst=day_first, tzinfos=_zone)
    if date.year < 1990:
        raise ValueError("no year")
    return date.astimezone()


def _zone(_name: str | None, offset: int | None) -> int | None:
    """A zone's name is not needed to the hour, and an unknown one would be warned of."""
    return offset
