"""The predictor of the types with options."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from razbor.contracts.errors import CalibrationError
from razbor.contracts.model import NO_MODEL, ModelRef
from razbor.contracts.row import Context
from razbor.kinds.options.answers import choice_of
from razbor.kinds.predictor import Predictor
from razbor.kinds.stages import announce
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.learning.calibrations import Fitted

if TYPE_CHECKING:
    from razbor.kinds.judge import Fit, Judge, Lesson


class OptionPredictor(Predictor):
    def pin(self, model: str) -> ModelRef:
        return NO_MODEL if model == NO_MODEL.name else super().pin(model)

    def judge(
        self, database: Database, version: Version, fitted: Mapping[int, Fitted], embedder: str
    ) -> "Judge":
        from razbor.kinds.options.embedding import embedder_of
        from razbor.kinds.options.judge import OptionJudge
        from razbor.kinds.options.unaided import most_pairs

        in_use = next((own.embedder for own in fitted.values() if own.embedder), None)
        if (
            in_use is not None
            and embedder_of(database, replace(version, embedder=in_use), embedder) != in_use
        ):
            # Only now will a refit help. One that merely cannot be had here must not cost others the calibration.
            raise CalibrationError(f"Its embedder, {in_use.name}, was changed or replaced.")
        shortlists = any(most_pairs(version, choice_of(own.question)) for own in version.learners)
        if not fitted and (version.model == NO_MODEL or shortlists):
            in_use = embedder_of(database, version, embedder)
        return OptionJudge(version, fitted, in_use)

    def fit(
        self, database: Database | None, version: Version, lessons: Mapping[int, "Lesson"], embedder: str
    ) -> dict[int, "Fit"]:
        from razbor.kinds.options.fit import fit_options
        from razbor.scoring import models

        if version.model != NO_MODEL:
            announce(f"loading the model {version.model.name}")
            models.load_scorer(version.model)
        if version.embedder != NO_MODEL:
            announce("downloading the embedder, unless it is here")
        return fit_options(database, version, lessons, embedder)

    def cached(self, version: Version, rows: Sequence[Context]) -> list[str]:
        from razbor.kinds.options.sheet import asks_for, digest_of

        return [
            digest_of(version.model, ask)
            for learner in version.learners
            for ask in asks_for(choice_of(learner.question), version.task.clue_columns, rows)
        ]
