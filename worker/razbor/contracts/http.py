"""Bodies that only the HTTP API has."""

from pydantic import BaseModel, ConfigDict, Field

from razbor.contracts.job import Rows
from razbor.contracts.result import Result
from razbor.contracts.task import Words
from razbor.contracts.validation import Name


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class ClaimRequest(_Strict):
    task: Name | None = Field(default=None, description="By default, any task.")
    count: int = Field(default=1, ge=1, le=100)


class Proof(_Strict):
    token: Name = Field(description="The token that came with the claim.")


class AnswerRequest(Proof):
    answer: Words = Field(description="An option's key or words, or `none`.")


class Answered(BaseModel):
    answer: str = Field(description="The key that was recorded.")


class LabelUse(_Strict):
    train_only: bool = Field(default=False, description="The rows were picked by hand, and set no threshold.")
    skip_unknown: bool = Field(default=False, description="Leave out rows whose label is no option.")


class LabelsRequest(LabelUse):
    rows: Rows = Field(description="Rows with a `label`.")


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
