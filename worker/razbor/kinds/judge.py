"""What a decision type says of rows and of labels. Thresholds, audits and reviews are the pipeline's."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection

from razbor.contracts.report import Flags
from razbor.contracts.result import Reason
from razbor.contracts.row import Context
from razbor.deciding.inputs import Floats
from razbor.store.calibrations import Fitted
from razbor.store.labels import Label

DECIMALS = 6


@dataclass(slots=True)
class Verdict:
    choice: str
    confidence: float
    probabilities: Floats
    path: str
    held: Reason | None = None
    """Why a person must see the row, whatever its confidence."""
    urgency: float = 0.0
    keys: list[str] | None = None
    """What `probabilities` are of, if the task and the row do not tell."""
    scores: Floats | None = None
    score: float | None = None
    tokens: int = 0
    error: str | None = None
    """The row fails, and the rest means nothing."""


@dataclass(frozen=True)
class Batch:
    """Rows about to be claimed. `verdicts` judges so many of the first, outside any transaction."""

    weights: Sequence[int]
    """Each row's cost in any unit, or zeros if all rows cost alike."""
    verdicts: Callable[[int], list[Verdict]]
    save: Callable[[Connection], None] = lambda _: None


class Judge(ABC):
    """One version under one calibration. A worker keeps it between turns."""

    @abstractmethod
    def load(self) -> None:
        """Called before each claim, so that a model's failure to load is never blamed on a row."""

    @abstractmethod
    def batch(self, connection: Connection, rows: Sequence[Context], *, transient: bool) -> Batch: ...


@dataclass(frozen=True)
class Fit:
    """`verdicts` are for `labels`, each by a fit that had not seen it."""

    fitted: Fitted
    method: str
    labels: Sequence[Label]
    verdicts: Sequence[Verdict]
    losses: dict[str, float]
    learned_none: bool = False
    flags: list[Flags] = field(default_factory=list)
