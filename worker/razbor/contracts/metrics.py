"""The figures that monitoring watches."""

from pydantic import BaseModel, Field

from razbor.contracts.job import Lane
from razbor.contracts.overview import TaskStatus, WorkerStatus
from razbor.contracts.result import EventType


class Backlog(BaseModel):
    """The rows of one lane that wait for a worker."""

    rows: int = 0
    oldest_seconds: float = 0
    blocked_jobs: int = 0


class Metrics(BaseModel):
    events: int | None = Field(description="Outcomes ever recorded. Only for a caller that reaches them all.")
    pace: dict[EventType, float] = Field(description="Outcomes a second, over the last minute.")
    backlogs: dict[Lane, Backlog]
    tasks: list[TaskStatus]
    workers: list[WorkerStatus]
