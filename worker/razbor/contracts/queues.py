"""The names of the Celery queues."""

from razbor.contracts.job import Lane

SUBMIT = "razbor"
LEARN = "razbor.learn"


def of_lane(lane: Lane) -> str:
    return f"razbor.{lane}"
