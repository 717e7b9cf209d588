"""A row in the hands of a person."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from razbor.contracts.result import Answer, FieldResult, Reason
from razbor.contracts.task import DecisionType
from razbor.contracts.validation import Name


class ReviewOption(BaseModel):
    key: str
    words: str
    probability: float | None
    columns: dict[str, Any] = Field(default={}, description="`match`: the entry's other columns.")


class ReviewField(FieldResult):
    name: str


class Review(BaseModel):
    """A claimed review. A blind one hides the model's opinion, so that it cannot sway the answer."""

    id: int
    token: str = Field(description="Proof of the claim, needed to answer, renew, skip, release or undo.")
    expires_at: datetime
    task: str
    type: DecisionType
    job: int
    position: int
    row_id: str | None
    text: str
    question: str | None
    columns: dict[str, Any] = Field(description="The row's other columns.")
    reason: Reason
    blind: bool = Field(description="The answer measures the model's error, so no opinion of it is shown.")
    passage: str | None = Field(
        description="The words that made the row urgent, if it was not the whole text."
    )
    options: list[ReviewOption] = Field(default=[], description="Likeliest first, unless blind.")
    fields: list[ReviewField] = Field(default=[], description="Riskiest first, unless blind.")
    choice: Answer | None
    confidence: float | None


class SimilarLabel(BaseModel):
    """A request like the one in review, with the answer that it was given."""

    text: str
    answer: str
    words: str | None = Field(description="The option's words; null for `none`.")


class QueueDepth(BaseModel):
    waiting: int = Field(description="Open reviews, held ones included.")
    held: int
    urgent: int
    oldest: datetime | None


class Claim(BaseModel):
    reviewer: Name
    task: Name | None = None
    count: int = Field(default=1, ge=1, le=100)
