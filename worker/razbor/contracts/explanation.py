"""Why a row got its answer."""

from pydantic import BaseModel, Field

from razbor.contracts.labels import RowName
from razbor.contracts.result import QuestionResult
from razbor.contracts.validation import Name


class ExplanationQuery(RowName):
    question: Name | None = Field(default=None, description="In a form, the one question that is meant.")
    words: bool = Field(default=True, description="False skips the words, and so loads no model.")


class Check(BaseModel):
    """A confidence against the threshold that held for it."""

    level: int | None = Field(description="In a tree, from 1, the top.")
    answer: str | None = Field(description="The option that the confidence is in.")
    title: str | None = Field(description="Its words; in a tree, its path.")
    confidence: float
    threshold: float | None = Field(description="Null if none held.")
    cleared: bool
    decides: bool = Field(description="Whether the row is accepted depends on this one.")


class Neighbour(BaseModel):
    id: str | None
    text: str
    answer: str
    title: str | None
    likeness: float = Field(description="Of the two texts' letters, from 0 to 1.")


class WeighedWords(BaseModel):
    words: str = Field(description="A word, a few words in a row, or a column that the task `reads`.")
    weight: float = Field(description="How far the log-odds of the answer fall without them.")
    without: float = Field(description="The answer's probability without them.")


class QuestionExplanation(QuestionResult):
    question: str | None = Field(description="Null unless the task has `questions`.")
    why: str = Field(description="What happened to it, in plain words.")
    rule: str = Field(description="Its review policy, such as `max_error: 0.05`.")
    threshold: float | None = Field(description="That of the check which decides.")
    pool: str | None = Field(description="The waiting rows whose own threshold held for it, if any.")
    checks: list[Check] = Field(description="One; in a tree, one for each level.")
    nearest: list[Neighbour] = Field(default=[], description="Among today's labels, the nearest first.")
    words_for: list[WeighedWords] = Field(default=[], description="For the deciding check's answer.")
    words_against: list[WeighedWords] = Field(default=[], description="Their weights are below zero.")
    notes: list[str] = Field(default=[], description="What is left out, and why.")


class Explanation(BaseModel):
    task: str
    job: int
    position: int
    id: str
    text: str
    questions: list[QuestionExplanation] = Field(description="One, unless the task has `questions`.")
