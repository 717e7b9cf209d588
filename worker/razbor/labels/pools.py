"""Pools: rows that wait for people and differ from the flow, so that only their own answers may let them be accepted.

A pool's name is stored with its reviews, its labels and the thresholds that a calibration found for it.
"""

from collections.abc import Iterable

from razbor.contracts.job import LANES, Lane
from razbor.contracts.result import Reason

UNTESTED = (Reason.UNCONFIRMED, Reason.RECALLED)
"""The reasons of rows whose pool is answered blind, until it has a threshold of its own."""
REJECTED = (Reason.LOW_CONFIDENCE, Reason.UNFAMILIAR)


def of_lane(lane: Lane) -> str:
    """Rows that came while their task had no threshold. People answer one lane long before the other."""
    return f"lane {lane}"


def of_run(run: int) -> str:
    """The rows of jobs that are unlike the labels, or that audits showed to be bad."""
    return f"run {run}"


def runs_among(names: Iterable[str]) -> list[int]:
    return [int(name.removeprefix("run ")) for name in names if name.startswith("run ")]


def of_change(version_id: int) -> str:
    """The rows that may belong to an option which that version added or removed."""
    return f"change {version_id}"


def is_of_change(name: str | None) -> bool:
    return name is not None and name.startswith("change ")


def rejected_by(calibration: int | None) -> str:
    return f"rejected by {calibration or 0}"


def recalled_by(calibration: int | None) -> str:
    return f"recalled by {calibration or 0}"


OF_LANES = frozenset(map(of_lane, LANES))
