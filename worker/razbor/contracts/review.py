"""A row in the hands of a person."""

from datetime import datetime
from itertools import takewhile
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from razbor.contracts import limits
from razbor.contracts.question import DecisionType
from razbor.contracts.result import Answer, FieldResult, Reason, Status
from razbor.contracts.validation import Name


class ReviewOption(BaseModel):
    # Reviews share the options that they do not rank.
    model_config = ConfigDict(frozen=True)

    key: str
    words: str
    probability: float | None
    place: int | None = Field(default=None, description="In the question's own order of options, from 0.")
    parent: str | None = Field(default=None, description="In a tree, the key of the node that it lies under.")
    columns: dict[str, Any] = Field(default={}, description="`match`: the entry's other columns.")


class ReviewField(FieldResult):
    name: str


class ReviewQuestion(BaseModel):
    """One question of a review. A blind one hides the model's opinion, so that it cannot sway the answer."""

    type: DecisionType | Literal["form"]
    question: str | None
    status: Status = Field(description="`review` if it is asked. Any other has its answer, or has failed.")
    reason: Reason | None
    blind: bool = Field(description="No opinion of the model is shown, since an answer measures its error.")
    options: list[ReviewOption] = Field(default=[], description="Likeliest first, unless blind.")
    branches: list[ReviewOption] = Field(
        default=[], description="A tree's inner nodes; `options` are its leaves."
    )
    branch: str | None = Field(
        default=None, description="The deepest node that razbor stands behind, unless blind."
    )
    depth: int | None = Field(default=None, description="In a tree, an answer this deep is enough.")
    fields: list[ReviewField] = Field(default=[], description="Riskiest first, unless blind.")
    choice: Answer | None
    confidence: float | None
    answer: Answer | None = Field(
        description="What stands, and can be changed. Null if open, or if it is hidden."
    )

    @property
    def is_large(self) -> bool:
        """Whether a person browses and searches its options, and is not shown them all."""
        return bool(self.branches) or len(self.options) > limits.ROW_OPTIONS

    @property
    def nodes(self) -> list[ReviewOption]:
        """Leaves and inner nodes, in the question's own order."""
        return sorted([*self.options, *self.branches], key=lambda node: node.place or 0)

    @property
    def ranked(self) -> list[ReviewOption]:
        """The leaves that have a probability, then such inner nodes."""
        parts = self.options, self.branches
        return [node for part in parts for node in takewhile(lambda own: own.probability is not None, part)]


class _HeldRow(BaseModel):
    id: int
    token: str = Field(description="Proof of the claim, needed to answer, renew, skip, release or undo.")
    expires_at: datetime
    task: str
    version_id: int = Field(description="Reviews that have the same one have the same shared options.")
    job: int
    position: int
    row_id: str | None
    text: str
    columns: dict[str, Any] = Field(description="The row's other columns.")
    passage: str | None = Field(
        description="The words that made the row urgent, if it was not the whole text."
    )
    comment: str | None = Field(description="Of whoever sent the row back.")


class Review(ReviewQuestion, _HeldRow):
    """A claimed row. With `questions`, its type is `form`, and its reason that of the most pressing one."""

    reason: Reason
    questions: dict[str, ReviewQuestion] | None = None


class SimilarLabel(BaseModel):
    """A request like the one in review, with the answer that it was given."""

    text: str
    question: str | None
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
