"""Models and wordings, judged on the same labelled rows."""

from typing import Literal

from pydantic import BaseModel, Field

View = Literal["all", "five", "strict"]
"""Every option; the right one and four others; every option, on rows whose right words no model trained on."""


class Cell(BaseModel):
    model: str
    wording: str
    view: View
    rows: int
    accuracy: float
    interval: tuple[float, float] = Field(description="95%, resampling labels and then their rows.")
    aurc: float
    confident_errors: float = Field(description="Errors above 0.8 confidence, per thousand rows.")


class Test(BaseModel):
    """An exact McNemar test of a change, on the rows that it makes right and those that it makes wrong."""

    fixed: int
    broken: int
    p: float
    holm: float


class Difference(Test):
    """A cell against the first model under its wording, or against the first wording under its model."""

    model: str
    wording: str
    view: View
    of: Literal["model", "wording"]
    rows: int
    gain: float = Field(description="In accuracy.")
    interval: tuple[float, float]


class HurtOption(Test):
    """An option that does measurably better under another wording's words for it."""

    model: str
    key: str
    words: str
    better_words: str


class Overlap(BaseModel):
    model: str
    rows: int | None = Field(description="Rows that it trained on. None: it has no record of its training.")
    options: dict[str, list[str]] = Field(description="By wording, the keys whose words it trained on.")


class Comparison(BaseModel):
    rows: int
    left_out: int = Field(description="Rows that some model trained on, or could not score.")
    overlaps: list[Overlap]
    cells: list[Cell]
    differences: list[Difference]
    hurt_options: list[HurtOption]
    advice: list[str]
