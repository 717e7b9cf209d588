"""Pools: rows that wait for people and differ from the flow, so that only their own answers may release them.

A pool's name is stored with its reviews, its labels and the thresholds that a calibration found for it.
"""

from razbor.contracts.job import Lane


def of_lane(lane: Lane) -> str:
    """Rows that came while their task had no threshold. People answer one lane long before the other."""
    return f"lane {lane}"


def of_run(run: int) -> str:
    """The rows of jobs that are unlike the labels, or that audits showed to be bad."""
    return f"run {run}"


def rejected_by(calibration: int | None) -> str:
    return f"rejected by {calibration or 0}"


def recalled_by(calibration: int | None) -> str:
    return f"recalled by {calibration or 0}"


def is_lane(pool: str) -> bool:
    return pool.startswith("lane ")
