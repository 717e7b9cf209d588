"""The predictor of `extraction`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from razbor.contracts.fields import Fields
from razbor.contracts.model import LOGPROBS
from razbor.contracts.task import ExtractionTask
from razbor.kinds.predictor import Predictor
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.learning.calibrations import Fitted

if TYPE_CHECKING:
    from razbor.kinds.judge import Fit, Judge, Lesson


class FieldPredictor(Predictor):
    built_in = LOGPROBS

    def judge(
        self, database: Database, version: Version, fitted: Mapping[int, Fitted], embedder: str
    ) -> "Judge":
        from razbor.kinds.extraction.judge import FieldJudge

        return FieldJudge(_rules(version), fitted.get(0))

    def fit(
        self, database: Database, version: Version, lessons: Mapping[int, "Lesson"], embedder: str
    ) -> dict[int, "Fit"]:
        from razbor.kinds.extraction.fit import fit_fields

        return {0: fit_fields(_rules(version), lessons[0].labels)}


def _rules(version: Version) -> Fields:
    assert isinstance(version.task, ExtractionTask)
    return version.task.fields
