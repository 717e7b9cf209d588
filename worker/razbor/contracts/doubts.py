"""The labels that deserve a second look."""

from typing import Literal

from pydantic import BaseModel, Field

Why = Literal["may belong to a new option", "likely wrong", "conflicting"]


class Doubt(BaseModel):
    """One line of the file. Change its `label`, or set `keep`, and import it."""

    id: str | None
    text: str
    reads: str | None = Field(description="Its cells in the columns that the task `reads`.")
    question: str | None = Field(description="Null unless the task has `questions`.")
    label: str
    suggested: str
    confidence: float | None = Field(
        description="In `suggested`, by the other labels. Null for a new option."
    )
    why: Why
    answers: str | None = Field(description="If they conflict: all that the text was given, and how often.")
    keep: str | None = Field(default=None, description="Any mark says that the label is right.")
    razbor_ref: str = Field(description="Which label this is, and what the line said of it.")


class ConfusedPair(BaseModel):
    """Two options whose texts are labelled now with one, now with the other."""

    question: str | None
    first: str
    second: str
    labels: int = Field(description="Of the two together.")
    mixed: int = Field(
        description="Those that have one of them, and look like the other or were given it too."
    )


class Doubts(BaseModel):
    task: str
    labels: int = Field(description="How many were looked at; in a form, of all questions.")
    lines: list[Doubt] = Field(description="Grouped by `why`; within a group, the likeliest first.")
    pairs: list[ConfusedPair] = Field(description="The most mixed first.")
    options: dict[str, list[str]] = Field(
        description="What `label` may be, by question; under an empty name if the task has no `questions`."
    )
