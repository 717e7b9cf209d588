"""What a decision type says of rows and of labels. Thresholds, audits and reviews are the pipeline's."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection

from razbor.contracts.report import Flags
from razbor.contracts.result import Reason
from razbor.contracts.row import Context
from razbor.deciding.inputs import Floats
from razbor.deciding.promise.changes import expected_share
from razbor.labels.fairness import Label
from razbor.labels.succession import Change
from razbor.store.learning.calibrations import Fitted

DECIMALS = 6


class Guess(NamedTuple):
    answer: str
    confidence: float


@dataclass(slots=True)
class Verdict:
    choice: str
    confidence: float
    probabilities: Floats
    path: str
    obstacle: Reason | None = None
    """Why a person must see the row, whatever its confidence."""
    urgency: float = 0.0
    passage: tuple[int, int] | None = None
    """Where the words that make it urgent start and end."""
    familiarity: float = math.inf
    lacks_clues: bool = False
    """A column that helps to decide it is empty, or has a value that the labels say nothing of."""
    levels: Sequence[Guess] = ()
    """In a tree, the likeliest node of each level from the top. A leaf counts on the levels below it too."""
    pool: str | None = None
    """A change of options may touch the row, so it needs that pool's threshold too."""
    keys: list[str] | None = None
    """What `probabilities` are of, if the task and the row do not tell."""
    scores: Floats | None = None
    score: float | None = None
    tokens: int = 0
    error: str | None = None
    """The row fails, and the rest means nothing."""

    def raise_alarm(self, urgency: float, passage: tuple[int, int]) -> None:
        self.urgency, self.passage = max(self.urgency, urgency), passage


@dataclass(frozen=True)
class Batch:
    """Rows about to be claimed. `verdicts` judges so many of the first by slot, outside any transaction."""

    weights: Sequence[int]
    """Each row's cost in any unit, or zeros if all rows cost alike."""
    verdicts: Callable[[int], list[list[Verdict]]]
    save: Callable[[Connection], None] = lambda _: None


KnownLabels = Callable[[], Mapping[int, Mapping[int, Label]]]
"""Looks up, by slot and row, the labels that the rows' texts have by now, be they newer than the calibration."""


class Judge(ABC):
    """One version under one calibration. A worker keeps it between turns."""

    @abstractmethod
    def load(self) -> None:
        """Called before each claim, so that a model's failure to load is never blamed on a row."""

    @abstractmethod
    def batch(
        self, connection: Connection, rows: Sequence[Context], known: KnownLabels, *, cache: bool
    ) -> Batch:
        """With `cache`, stored scores are used."""


@dataclass(frozen=True)
class Lesson:
    """What a fit is given of one question."""

    labels: list[Label]
    awaited: frozenset[str] = frozenset()
    """Pools whose rows wait for this fit, so their labels must be among those that it judges."""
    changes: Sequence[Change] = ()
    """Of options, since many of the fair labels were given."""
    orphans: Sequence[Label] = ()
    """The labels of the options that those removed."""

    def shares(self, options: int) -> dict[str, float]:
        """Of the flow, for each option that was added or removed. An added one's is a guess."""
        labels = (*self.labels, *self.orphans) if self.changes else ()
        examples, fair = (
            Counter(own.answer for own in labels),
            Counter(own.answer for own in labels if own.fair),
        )
        shares: dict[str, float] = {}
        for change in self.changes:
            audited = Counter(
                own.answer
                for own in labels
                if own.fair and own.drawn.job_id and own.drawn.version_id not in change.before
            )
            for key in change.added:
                shares[key] = expected_share(
                    len(change.added), options, examples[key], (audited[key], audited.total())
                )
            shares |= {key: fair[key] / fair.total() for key in change.removed}
        return shares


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
    informants: Sequence[int] = ()
    """The slots whose probabilities correct its own."""
    columns: Sequence[int] = ()
    """Likewise, places in the task's `reads`."""
    without_clues: Sequence[Verdict] = ()
    """The `verdicts` as they would be with those columns empty."""
    related: Sequence[int] = ()
    links: bytes | None = None
    changes: Sequence[Change] = ()
    """Those of its lesson, for which its verdicts are held."""
