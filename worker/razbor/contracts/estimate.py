"""How much of the work a task would do alone, measured on a labelled file."""

from datetime import date

from pydantic import BaseModel, Field

from razbor.contracts.labels import Imported
from razbor.contracts.report import Rate, Share

USUAL_VOLUME, USUAL_SECONDS = 1_000, 60


class Workload(BaseModel):
    volume: int = Field(default=USUAL_VOLUME, ge=1, le=10**10, description="Requests a month.")
    seconds: float = Field(default=USUAL_SECONDS, gt=0, le=86_400, description="A person's time on one.")

    @property
    def hours(self) -> float:
        return self.volume * self.seconds / 3_600


class Relief(BaseModel):
    audit: float = Field(description="The share of rows that people check at random.")
    alone: float = Field(description="The share that nobody sees: the rows with the status `accepted`.")
    hours: float = Field(description="Saved in a month. A form that a person must finish saves none.")


class Saving(Share):
    """In a form, `accepted` is of whole rows."""

    max_error: float | None = Field(description="Null if the questions have no one rate in common.")
    questions: dict[str, Share] = Field(default={}, description="A form has one for each.")
    least_labels: int | None = Field(
        description="Fewer fair labels cannot show this rate, even if all right."
    )
    at_first: Relief
    later: Relief = Field(description="Once audits have confirmed the error rate.")


class Growth(BaseModel):
    labels: int
    rates: list[Rate]


class WeakOption(BaseModel):
    option: str
    title: str | None = Field(description="Its words, or its path in a tree. Null for `none`.")
    rows: int = Field(description="Labels with this answer.")
    right: float = Field(description="The share of them that the model gets right, sure or not.")
    taken_for: str | None = Field(description="The title of its commonest wrong answer.")


class QuestionEstimate(BaseModel):
    name: str | None
    labels: int
    tested: int = Field(
        default=0, description="The fair labels that were judged, near-duplicates counted once."
    )
    method: str | None = None
    accuracy: float | None = Field(default=None, description="If every row were accepted.")
    accepted_error: float | None = Field(default=None, description="Under the task's own rule.")
    fair_since: date | None = Field(default=None, description="The day from which errors rose, if they did.")
    worst_options: list[WeakOption] = []
    imported: Imported = Field(description="What the file's rows came to.")


class Contender(BaseModel):
    model: str
    embedder: str
    rates: list[Rate]
    accuracy: float = Field(description="The mean over the questions.")
    uses_model: bool = Field(description="False if the cross-encoder did not help, and so is never run.")
    texts_per_second: float | None = Field(description="Of the embedder, on this machine.")
    pairs_per_second: float | None = Field(description="Of the cross-encoder: a text with one option.")


class Estimate(BaseModel):
    task: str
    model: str
    embedder: str
    uses_model: bool = Field(description="False if there is no cross-encoder, or it did not help.")
    labels: int = Field(description="Distinct labelled requests.")
    workload: Workload
    rates: list[Saving] = Field(description="With every question at 2%, 5%, 10% and the task's own rates.")
    as_written: Saving = Field(description="With each question under its own rule.")
    questions: list[QuestionEstimate]
    growth: list[Growth] = Field(description="From random parts of the labels, and with no cross-encoder.")
    comparison: list[Contender] = Field(description="If several were named. All else is of the first.")
