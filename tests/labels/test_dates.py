from datetime import UTC, date, datetime

import pytest

from razbor.contracts.errors import InputError
from razbor.labels.dates import read_dates

NOW = datetime(2027, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    "cell",
    [
        "05.03.2026",
        "5.3.26 14:30",
        "05.03.2026 в 14:30",
        "05.03.2026г.",
        "2026-03-05",
        "2026-03-05 14:30:00",
        "2026-03-05T12:00:00+00:00",
        "20260305",
        "5 марта 2026 г.",
        "05-мар-26",
        "March 5, 2026",
        "46086",
        "46086,5",
        "1772712000",
        "1772712000000",
    ],
)
def test_a_date_is_read_however_it_was_saved(cell):
    assert read_dates([cell], NOW)[cell].astimezone().date() == date(2026, 3, 5)


@pytest.mark.parametrize("cell", ["нет", "5", "14:30", "31.02.2026", "01.01.2030", "#ЗНАЧ!", "9" * 400])
def test_what_is_no_past_date_is_left_out(cell):
    assert read_dates([cell], NOW) == {}


def test_slashes_are_read_as_the_rest_of_the_column_shows():
    assert read_dates(["05/03/2026", "13/03/2026"], NOW)["05/03/2026"].month == 3
    assert read_dates(["05/03/2026", "03/13/2026"], NOW)["05/03/2026"].month == 5
    for column in (["05/03/2026"], ["13/03/2026", "03/13/2026"]):
        with pytest.raises(InputError, match="day or its month first"):
            read_dates(column, NOW)
