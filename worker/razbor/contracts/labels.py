"""Labels as a producer sends them, and what became of them."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from razbor.contracts import limits
from razbor.contracts.result import Answer
from razbor.contracts.validation import Name, as_text

# Longer than an option's words: a command line gives an object as JSON text.
GivenAnswer = (
    Annotated[str, StringConstraints(strip_whitespace=True, min_length=1), BeforeValidator(as_text)]
    | dict[str, Any]
)

Unfair = Literal["picked", "not blind", "other options", "before drift", "old", "trained on", "repeated"]
"""Why a label trains, and sets no threshold."""


class Answering(BaseModel):
    answer: GivenAnswer = Field(
        description="An option's key or words, a registry id, or `none`; for `extraction`, the fields to correct; "
        "for a form, an object of answers by question."
    )


class Imported(BaseModel):
    rows: int
    distinct: int = Field(description="Labelled texts, repeats counted once.")
    changed: int = Field(description="Those that were new, or had another answer, date or use before.")
    mended: int = Field(default=0, description="Those of them whose earlier answer was corrected.")
    disputed: int = Field(description="Texts given with several answers; the commonest was kept.")
    unlabelled: int
    skipped: int = Field(description="Rows that could not be read, or had an unknown label.")
    faults: list[str] = Field(description="Why, for the first few of them.")
    date_column: str | None = Field(default=None, description="The column that gave the requests' dates.")
    undated: int = Field(default=0, description="Rows in which that column held no date.")
    undated_example: str | None = Field(default=None, description="The first such cell that is not empty.")
    unfair: dict[Unfair, int] = Field(default={}, description="The texts that set no threshold, by cause.")
    notes: list[str] = Field(default=[], description="What else the sender should know.")
    questions: dict[str, "Imported"] | None = Field(default=None, description="The same for each question.")


class RowName(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: Name = Field(description="The producer's id of the row.")
    task: Name | None = Field(default=None, description="Narrows down an id that several rows share.")
    job: int | None = Field(default=None, ge=1, lt=2**63, description="Likewise.")
    position: int | None = Field(default=None, ge=0, description="Likewise, within a job; from 0.")


class Correction(RowName):
    """A row sent back: with the right answer or, with none, for review."""

    answer: GivenAnswer | None = None
    question: Name | None = Field(default=None, description="In a form, the one question that is meant.")
    comment: Annotated[
        str | None, StringConstraints(max_length=limits.COMMENT_CHARACTERS), BeforeValidator(as_text)
    ] = None


class Mended(BaseModel):
    """What a correction did to an imported label. It has no row, and so no event."""

    type: Literal["mended"] = "mended"
    task: str
    id: str
    answer: Answer = Field(description="In a form, by question.")
    former: Answer | None = Field(description="The same as `answer` if nothing had to change.")
