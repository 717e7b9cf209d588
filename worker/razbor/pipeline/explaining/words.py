"""Asking a row's calibration again, in this process, about the text without some of its words."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace

from cachetools import TTLCache, cached

from razbor.contracts.errors import CalibrationError, ModelError
from razbor.contracts.explanation import QuestionExplanation
from razbor.kinds.catalog import predictor_of
from razbor.kinds.judge import Judge, Verdict
from razbor.kinds.options.answers import choice_of
from razbor.kinds.options.weighing import Target, Variant, weigh
from razbor.pipeline.reviews.case import Case
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.learning import calibrations, thresholds

_KEPT, _KEPT_SECONDS = 2, 900
# Judges and models serve one caller at a time.
_turn = threading.Lock()


def add_words(
    database: Database, case: Case, explained: Mapping[int, QuestionExplanation], embedder: str
) -> None:
    """`explained` is by slot. The questions that one calibration decided are weighed together."""
    by_calibration: dict[int | None, dict[int, Target]] = {}
    for slot, own in explained.items():
        learner, key = case.version.learners[slot], next((c.answer for c in own.checks if c.decides), None)
        if key is None:
            continue
        with database.transaction() as connection:
            known = thresholds.of_learner(connection, learner)
        usable = [
            number for number in (own.calibration, learner.calibration) if number and known[number].usable
        ]
        if own.calibration is not None and own.calibration not in usable:
            instead = f"are weighed by calibration {usable[0]}" if usable else "cannot be weighed"
            own.notes.append(f"Calibration {own.calibration} is no longer kept, so the words {instead}.")
            if not usable:
                continue
        targets = by_calibration.setdefault(own.calibration and usable[0], {})
        targets[slot] = Target(choice_of(learner.question), key)
    for number, targets in by_calibration.items():
        own_calibration = replace(case, version=replace(case.version, calibration=number))
        try:
            _weigh(database, own_calibration, targets, explained, embedder)
        except (CalibrationError, ModelError):
            # Their messages may name this machine's folders, and the rest of the explanation stands.
            for slot in targets:
                explained[slot].notes.append(
                    "The words cannot be weighed: the task's models do not load here."
                )


def _weigh(
    database: Database,
    case: Case,
    targets: Mapping[int, Target],
    explained: Mapping[int, QuestionExplanation],
    embedder: str,
) -> None:
    def ask(variants: Sequence[Variant]) -> list[list[Verdict]]:
        # No score is stored: a purge could not find those of a changed text.
        with database.transaction() as connection:
            batch = judge.batch(connection, variants, dict, cache=False)
        return batch.verdicts(len(variants))

    with _turn:
        judge = _judge(database, case.version, embedder)
        weighed = weigh(case.row, targets, ask)
    for slot, words in weighed.words.items():
        explained[slot].words_for, explained[slot].words_against = words
        if not weighed.whole:
            explained[slot].notes.append("The text is long, so only its most telling passages were weighed.")


@cached(
    TTLCache(_KEPT, _KEPT_SECONDS),
    key=lambda database, version, _: (database, version.id, version.calibration),
)
def _judge(database: Database, version: Version, embedder: str) -> Judge:
    with database.transaction() as connection:
        fitted = {} if version.calibration is None else calibrations.fitted(connection, version)
    return predictor_of(version.task).judge(database, version, fitted, embedder)
