"""What a calibration has learned, measured out of fold."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field, FiniteFloat, computed_field

from razbor.contracts.overview import TaskStatus


class ReliabilityBin(BaseModel):
    low: float
    high: float
    rows: int
    confidence: float
    accuracy: float


class CoveragePoint(BaseModel):
    threshold: float
    coverage: float
    error: float


class BudgetPoint(BaseModel):
    budget: float = Field(description="The riskiest share of rows that people review.")
    caught: float = Field(description="The share of all errors that lies in it.")
    ecarb: float = Field(description="`caught` against what a random share would hold.")
    ceiling: float = Field(description="The ECARB of a perfect ranking.")


class Confusion(BaseModel):
    answer: str
    choice: str
    rows: int


class OptionError(BaseModel):
    option: str
    path: str | None = Field(default=None, description="In a tree: its words, after those of its ancestors.")
    chosen: int
    accepted: int
    errors: int
    error: float | None = Field(description="The share of wrong rows among those that clear the threshold.")


class Flags(BaseModel):
    """How well a confidence picks out wrong values. A value is flagged under a confidence of 0.5."""

    scope: Literal["document", "all fields", "field"]
    field: str | None = None
    rows: int
    wrong: int
    ece: float
    auc: float | None = Field(description="The area under the ROC curve.")
    precision: float | None
    recall: float | None
    budget: BudgetPoint | None = Field(description="At a review budget of 20%.")


class Level(BaseModel):
    """One level of a tree that has a threshold."""

    level: int = Field(description="From 1, the top.")
    threshold: float
    least_familiarity: float | None
    reached: float = Field(default=0, description="The share of rows whose `branch` is a leaf, or this deep.")


class Share(BaseModel):
    accepted: float = Field(description="The share of rows that clear their thresholds, before audits.")
    levels: list[float] = Field(default=[], description="In a tree: the same under `depth` 1, 2 and so on.")


class Rate(Share):
    """What would be accepted if every question had this `max_error`. In a form, `accepted` is of whole rows."""

    max_error: float
    questions: dict[str, Share] = Field(default={}, description="A form has one for each.")


class Quality(BaseModel):
    rows: int
    fair: bool = Field(description="Measured on the fair sample; if there is none, on all labels.")
    accuracy: float
    ece: float
    aurc: float
    accepted: float = Field(description="The share that the task's policy accepts, before audits.")
    accepted_error: float | None
    losses: dict[str, float] = Field(description="Log-loss of each method that was tried.")
    reliability: list[ReliabilityBin]
    coverage: list[CoveragePoint]
    budgets: list[BudgetPoint]
    confusions: list[Confusion] = []
    options: list[OptionError] = []
    flags: list[Flags] = Field(default=[], description="For `extraction`.")

    @property
    def paths(self) -> dict[str, str]:
        return {own.option: own.path for own in self.options if own.path}

    @property
    def worst_options(self) -> list[OptionError]:
        return sorted(self.options, key=lambda own: (-(own.error or 0), -own.accepted))


class Summary(BaseModel):
    """Stored with each calibration."""

    method: str
    labels: int = 0
    fair_labels: int = 0
    skipped: int = Field(default=0, description="Blind reviews that people skipped. They count as errors.")
    learned_none: bool = False
    unlearned: list[str] = Field(
        default=[], description="`always` keys with too few labels to be recognised by them."
    )
    informed_by: list[str] = Field(default=[], description="The other questions that help to decide it.")
    reads: list[str] = Field(default=[], description="The columns that help to decide it.")
    threshold: float | None = None
    threshold_without_clues: float | None = Field(
        default=None,
        description="A row must also clear this one if any column in `reads` says nothing of it.",
    )
    levels: list[Level] = Field(
        default=[], description="In a tree. `threshold` is that of the level that is enough."
    )
    least_familiarity: float | None = Field(default=None, description="A row under it is `unfamiliar`.")
    least_usual_familiarity: float | None = Field(
        default=None, description="Likewise for a row that does not clear the threshold."
    )
    unreliable: list[str] = Field(
        default=[],
        description="Options that are not accepted alone: they are wrong over three times the target.",
    )
    guarded: bool = Field(default=False, description="False if fitted before razbor had these guards.")
    offered_error: float | None = Field(
        default=None, description="With no threshold: a max_error that holds."
    )
    offered_share: float | None = Field(default=None, description="What `offered_error` would accept.")
    labels_needed: int | None = Field(default=None, description="With too few fair labels: the least number.")
    rates: list[Rate] = Field(
        default=[], description="Of this question: at 2%, 5%, 10% and the task's own rates, lowest first."
    )
    form_rates: list[Rate] = Field(default=[], description="Likewise, of the form that it is a part of.")
    quality: Quality | None = None


class Calibration(Summary):
    number: int
    question: str | None
    created_at: datetime
    active: bool
    fault: str | None = Field(description="Why workers could not use it.")


class Report(BaseModel):
    task: TaskStatus
    options: dict[str, str] | None
    calibration: Calibration | None
    questions: dict[str, "Report"] | None = Field(default=None, description="A form has one for each.")

    @computed_field(description="Empty if no calibration has measured them.")  # type: ignore[prop-decorator]
    @property
    def rates(self) -> list[Rate]:
        if self.calibration is not None:
            return self.calibration.rates
        parts = (own.calibration for own in (self.questions or {}).values())
        return next((own.form_rates for own in parts if own is not None), [])


class RuJevCalibration(BaseModel):
    """Ru-Jev's calibration.json. Its other keys are ignored."""

    temperature: float = Field(gt=0, allow_inf_nan=False)
    biases: dict[str, FiniteFloat] = Field(default={}, description="By the option's words.")
