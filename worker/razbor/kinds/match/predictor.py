"""The predictor of `match`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from razbor.contracts.model import NAME_ENCODER, ModelRef
from razbor.kinds.predictor import Predictor
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.learning.calibrations import Fitted

if TYPE_CHECKING:
    from razbor.kinds.judge import Fit, Judge, Lesson


class NamePredictor(Predictor):
    built_in = NAME_ENCODER

    def pin(self, model: str) -> ModelRef:
        from razbor.scoring.checkpoints.locate import resolve_names

        return resolve_names(model)

    def judge(
        self, database: Database, version: Version, fitted: Mapping[int, Fitted], embedder: str
    ) -> "Judge":
        from razbor.kinds.match.judge import NameJudge

        return NameJudge(database, version, fitted.get(0))

    def fit(
        self, database: Database, version: Version, lessons: Mapping[int, "Lesson"], embedder: str
    ) -> dict[int, "Fit"]:
        from razbor.kinds.match.judge import fit_names

        return {0: fit_names(database, version, lessons[0].labels)}
