"""Naming some of a job's rows or decisions in SQL."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple


class Place(NamedTuple):
    """A decision within its job."""

    position: int
    slot: int


# The planner takes a job that it has not seen for a small one, and would read all of it but for the range.
OF_ROWS = "job_id = :job AND position BETWEEN :first AND :last AND position = ANY(CAST(:positions AS int[]))"
PLACES = "unnest(CAST(:positions AS int[]), CAST(:slots AS smallint[]))"


def of_rows(job_id: int, positions: Collection[int]) -> dict[str, object]:
    """The parameters of `OF_ROWS`."""
    first, last = min(positions, default=0), max(positions, default=0)
    return {"job": job_id, "first": first, "last": last, "positions": _array(positions)}


def unzipped(places: Sequence[Place]) -> dict[str, str]:
    """The parameters of `PLACES`."""
    return {"positions": _array(own.position for own in places), "slots": _array(own.slot for own in places)}


def _array(numbers: Iterable[int]) -> str:
    """Several times quicker than the driver's own way with a list."""
    return f"{{{','.join(map(str, numbers))}}}"
