"""Erasing personal data: what to erase, and what went."""

from datetime import timedelta
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from razbor.contracts.validation import Name


class Purge(BaseModel):
    """What is erased meets every condition given."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    older_than: timedelta | None = Field(default=None, ge=timedelta(0), le=timedelta(days=36_500))
    job: int | None = Field(default=None, ge=1, lt=2**63)
    row_id: Name | None = None
    task: Name | None = None

    @model_validator(mode="after")
    def _says_what(self) -> Self:
        if self.older_than is None and self.job is None and self.row_id is None:
            raise ValueError("give an age, a job or a row's id")
        return self

    @property
    def spares_unfinished(self) -> bool:
        """Age alone must not lose a request that nobody has decided yet."""
        return self.job is None and self.row_id is None


class PurgedTask(BaseModel):
    name: str
    labels: int = Field(description="Labels erased.")
    calibrations: int = Field(description="Calibrations retired, because they may hold those texts.")
    accepted_before: float | None = Field(description="The share that the task accepted, out of fold.")
    accepted_after: float | None


class Purged(BaseModel):
    rows: int
    jobs: int = Field(description="Jobs left with no rows, and so erased.")
    spared: int = Field(description="Rows old enough, but still waiting for a worker or a person.")
    scores: int = Field(description="Entries of the score cache.")
    messages: int = Field(description="Rejected Celery messages erased, or cleared of the row.")
    tasks: list[PurgedTask]

    @property
    def is_empty(self) -> bool:
        return not (self.rows or self.jobs or self.messages or self.tasks)
