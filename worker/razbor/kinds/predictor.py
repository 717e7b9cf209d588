"""How a task's questions are fitted and asked."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

from razbor.contracts.model import ModelRef
from razbor.contracts.row import Context
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.learning.calibrations import Fitted

if TYPE_CHECKING:
    from razbor.kinds.judge import Fit, Judge, Lesson


class Predictor(ABC):
    """Every command may need one, so arrays and models are imported only by the methods that use them.

    Mappings are by slot. `embedder` is the setting that holds for a version that has not pinned one.
    """

    built_in: ClassVar[ModelRef | None] = None
    """The model that it uses unless the task names another; None for the installation's own."""

    def pin(self, model: str) -> ModelRef:
        from razbor.scoring.checkpoints.locate import resolve

        return resolve(model)

    @abstractmethod
    def judge(
        self, database: Database, version: Version, fitted: Mapping[int, Fitted], embedder: str
    ) -> "Judge": ...

    @abstractmethod
    def fit(
        self, database: Database, version: Version, lessons: Mapping[int, "Lesson"], embedder: str
    ) -> dict[int, "Fit"]: ...

    def cached(self, version: Version, rows: Sequence[Context]) -> list[str]:
        """The digests under which the rows' scores may be stored."""
        return []
