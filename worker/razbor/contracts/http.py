"""Bodies that only the HTTP API has."""

from pydantic import BaseModel, ConfigDict, Field

from razbor.contracts import limits
from razbor.contracts.job import SentRows
from razbor.contracts.labels import Answering
from razbor.contracts.result import Answer, AnswerFilter, Result
from razbor.contracts.validation import Name


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class ClaimRequest(_Strict):
    task: Name | None = Field(default=None, description="By default, any task.")
    count: int = Field(default=1, ge=1, le=100)


class Proof(_Strict):
    token: Name = Field(description="The token that came with the claim.")


class SimilarRequest(Proof):
    question: Name | None = Field(default=None, description="In a form; by default, the first open question.")


class AnswerRequest(Answering, Proof):
    pass


class Answered(BaseModel):
    answer: Answer = Field(description="What was recorded.")


class LabelUse(_Strict):
    train_only: bool = Field(default=False, description="The rows were picked by hand, and set no threshold.")
    skip_unknown: bool = Field(default=False, description="Leave out rows whose label is no option.")
    relabelled: bool = Field(default=False, description="Every row was checked against today's options.")


class LabelsRequest(LabelUse):
    rows: SentRows = Field(description="Rows with a `label`.")


class RegistryUse(_Strict):
    replace: bool = Field(default=False, description="Also remove every id that is not among the rows.")


class RegistryRequest(RegistryUse):
    rows: SentRows = Field(description="Rows with an `id`, a `name` and any other columns.")


class Removal(_Strict):
    ids: list[Name] = Field(min_length=1, max_length=limits.REQUEST_ROWS)


class ResultQuery(AnswerFilter):
    start: int = Field(default=0, ge=0, description="The position to start from.")
    limit: int = Field(default=limits.PAGE_ROWS, ge=1, le=limits.PAGE_ROWS)


class ResultPage(BaseModel):
    results: list[Result]
    next: int | None = Field(description="The `start` of the next page; null on the last.")


class Problem(BaseModel):
    error_type: str
    message: str


class Refusal(BaseModel):
    detail: Problem


class Fault(BaseModel):
    loc: list[str | int]
    msg: str
    type: str


class Invalid(BaseModel):
    detail: list[Fault]
