"""The result of a row, and the events that record how it got there."""

from datetime import datetime
from enum import StrEnum
from typing import Any, Literal, NotRequired, TypedDict

from pydantic import BaseModel, ConfigDict, Field

from razbor.contracts.options import Words
from razbor.contracts.validation import Name

Status = Literal["queued", "accepted", "review", "reviewed", "failed", "cancelled"]
Answer = str | dict[str, Any]
"""An option's key, a registry id or `none`; for `extraction`, each field's value; for a form, each question's key."""
EventType = Literal["accepted", "review", "reviewed", "undone", "corrected", "failed", "cancelled"]


class Reason(StrEnum):
    """Why a row is in review."""

    URGENT = "urgent"
    TRUNCATED = "truncated"
    UNCALIBRATED = "uncalibrated"
    AUDIT = "audit"
    LOW_CONFIDENCE = "low_confidence"
    UNFAMILIAR = "unfamiliar"
    UNCONFIRMED = "unconfirmed"
    RECALLED = "recalled"
    RETURNED = "returned"
    AMBIGUOUS = "ambiguous"
    NO_LOGPROBS = "no_logprobs"
    CUT_OFF = "cut_off"
    NOT_JSON = "not_json"
    MISSING_FIELD = "missing_field"


class FieldResult(BaseModel):
    value: Any
    confidence: float | None = Field(description="The probability that the value is right.")


class QuestionResult(BaseModel):
    status: Status
    choice: Answer | None
    confidence: float | None = Field(description="The probability of the choice.")
    branch: str | None = Field(
        default=None, description="In a tree, the deepest node that razbor stands behind."
    )
    probabilities: dict[str, float] | None
    fields: dict[str, FieldResult] | None = Field(default=None, description="For `extraction`.")
    score: float | None = Field(description="Scales: the expected level, from 0.")
    reason: str | None = Field(description="Why the row is in review, or failed.")
    answer: Answer | None = Field(
        description="What to act on: the choice or the branch if accepted, or a person's answer."
    )
    model: str
    calibration: int | None
    path: str | None = Field(description="What decided, such as `exact`, `shortlist` or `signals`.")


class _RowOfJob(BaseModel):
    position: int = Field(description="The row's place in its job, from 0.")
    id: str | None
    row: dict[str, Any] = Field(description="The row as it was sent.")


class Result(QuestionResult, _RowOfJob):
    """With `questions`, `status` is `review` while any question is, and `answer` waits for them all."""

    questions: dict[str, QuestionResult] | None = None


class Details(TypedDict):
    """The part of an outcome that depends on the type."""

    probabilities: dict[str, Any] | None
    fields: NotRequired[dict[str, Any] | None]
    branch: NotRequired[str | None]


class Outcome(Details):
    """A result without its row, as exports write it: a million of these are made quicker than models."""

    status: Status
    choice: Answer | None
    confidence: float | None
    score: float | None
    reason: str | None
    answer: Answer | None
    model: str
    calibration: int | None
    path: str | None
    questions: NotRequired[dict[str, "Outcome"]]


class Event(BaseModel):
    """One outcome of one question about one row. A later event for both replaces the earlier ones."""

    number: int = Field(description="The feed's cursor: it rises by one, in the order of commits.")
    revision: int = Field(description="The events of this row and question, counted from 1.")
    type: EventType
    task: str
    job: int
    position: int
    id: str | None
    question: str | None = Field(description="Null unless the task has `questions`.")
    answer: Answer | None
    former: Answer | None = Field(description="The answer that this event took away, if any.")
    choice: Answer | None
    confidence: float | None
    branch: str | None = Field(description="In a tree, the deepest node that razbor stands behind.")
    reason: str | None
    by: str | None = Field(description="Who answered or corrected.")
    comment: str | None = Field(description="What they said of it.")
    at: datetime


class AnswerFilter(BaseModel):
    model_config = ConfigDict(extra="forbid")

    answer: Words | None = Field(
        default=None, description="Only rows with this answer: KEY, or QUESTION=KEY."
    )


class FeedQuery(AnswerFilter):
    after: int = Field(default=0, ge=0, lt=2**63, description="The last cursor that the reader has handled.")
    limit: int = Field(default=1_000, ge=1, le=10_000)
    task: Name | None = None
    wait: float = Field(default=0, ge=0, le=60, description="Seconds to wait for the first event.")


class FeedPage(BaseModel):
    events: list[Event]
    cursor: int = Field(description="Pass it as `after` to go on.")
