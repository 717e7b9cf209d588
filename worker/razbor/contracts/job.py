"""A job as a producer sends it, and as `status` shows it."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag
from pydantic.json_schema import SkipJsonSchema

from razbor.contracts import limits
from razbor.contracts.result import Status
from razbor.contracts.row import Row
from razbor.contracts.task import SentTask
from razbor.contracts.validation import Name

Lane = Literal["interactive", "bulk"]
LANES: tuple[Lane, ...] = ("interactive", "bulk")
INTERACTIVE_ROWS = 20
"""A job that names no lane is interactive up to this many rows."""

TaskOrName = Annotated[
    Annotated[SentTask, Tag("definition")] | Annotated[Name, Tag("name")],
    Discriminator(lambda task: "name" if isinstance(task, str) else "definition"),
]
# Rows are checked one by one later, so that a bad row fails alone.
SentRows = Annotated[
    list[dict[str, Any] | str],
    Field(
        min_length=1, max_length=limits.REQUEST_ROWS, description=f"Texts, or objects like {Row.__name__}."
    ),
]


class JobRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    task: TaskOrName = Field(description="A whole task, or the name of a stored one.")
    rows: SentRows
    lane: Lane | None = None


class JobMessage(JobRequest):
    """The argument of the Celery task `razbor.submit`."""

    idempotency_key: Name


class Delivery(BaseModel):
    idempotency_key: Name | None = None
    lane: Lane | None = None


class JobStatus(BaseModel):
    id: int
    idempotency_key: str | None
    task: str
    version: int
    model: str
    lane: Lane
    state: Literal["running", "done", "cancelled"] = Field(description="Reviews may wait in a done job.")
    total: int
    counts: dict[Status, int]
    reasons: dict[str, int] = Field(description="Rows in review, by reason; in a form, questions.")
    questions: dict[str, dict[Status, int]] | None = Field(description="In a form, each question's counts.")
    filled: float | None = Field(description="The share of the decided rows' questions that were accepted.")
    decided_alone: float | None = Field(description="The share of the decided rows that needed nobody.")
    error: str | None = Field(description="Why workers cannot go on with this job.")
    answers_needed: int | None = Field(
        description="Until its rows that wait in a pool are tested for release."
    )
    advice: str | None = Field(description="Why rows that razbor is sure of wait, or should not be trusted.")
    russian_advice: SkipJsonSchema[str | None] = Field(default=None, exclude=True)
    created_at: datetime


class RejectedMessage(BaseModel):
    """A `razbor.submit` message that did not become a job."""

    id: int
    idempotency_key: str | None
    error: str
    received_at: datetime
