"""Probabilities of a name's candidates and of "none", and their calibration on a task's labels."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
from sqlalchemy import Connection

from razbor.contracts.errors import RazborError
from razbor.contracts.options import NONE
from razbor.contracts.result import Reason
from razbor.contracts.row import Context
from razbor.deciding.inputs import Floats, sample_of
from razbor.deciding.packing import pack, unpack
from razbor.kinds.judge import DECIMALS, Batch, Fit, Judge, KnownLabels, Verdict
from razbor.kinds.match.mirror import current_index
from razbor.kinds.match.scale import AS_SHIPPED, MatchScale, cross_fit_scale, too_close
from razbor.labels.fairness import Label
from razbor.scoring.names.index import Found, NameIndex
from razbor.store.catalog import registry
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.learning.calibrations import Fitted

# Of the newest labels. Three numbers are fitted, and each label costs a search.
_MOST_LABELS = 20_000


def verdicts_of(found: Found, probabilities: Floats) -> list[Verdict]:
    """`probabilities` has "none" in its last column."""
    verdicts = []
    for keys, scores, shares, close in zip(
        found.keys, found.scores, probabilities.round(DECIMALS), too_close(found.scores), strict=True
    ):
        keys, own = [*keys, NONE], np.append(shares[: len(keys)], shares[-1])
        obstacle = Reason.AMBIGUOUS if close else None
        verdicts.append(
            Verdict(
                keys[own.argmax()],
                own.max(),
                own,
                "index",
                obstacle,
                keys=keys,
                scores=scores[: len(own) - 1],
            )
        )
    return verdicts


class NameJudge(Judge):
    def __init__(self, database: Database, version: Version, fitted: Fitted | None) -> None:
        self._database, self._version = database, version
        self._scale = AS_SHIPPED if fitted is None else unpack(MatchScale, fitted.state)

    def load(self) -> None:
        current_index(self._database, self._version)

    def batch(
        self, connection: Connection, rows: Sequence[Context], known: KnownLabels, *, cache: bool
    ) -> Batch:
        return Batch([0] * len(rows), lambda count: [self._verdicts(rows[:count])])

    def _verdicts(self, rows: Sequence[Context]) -> list[Verdict]:
        # Looked at after the claim too: a row submitted after a change to the registry must meet that change.
        found = current_index(self._database, self._version).find([row.text for row in rows])
        return verdicts_of(found, self._scale.probabilities(found.scores))


def fit_names(database: Database, version: Version, labels: list[Label]) -> Fit:
    labels, found = _searched(database, version, current_index(database, version), labels[-_MOST_LABELS:])
    none = found.scores.shape[1]
    answers = [
        none if label.answer == NONE else keys.index(label.answer) if label.answer in keys else -1
        for label, keys in zip(labels, found.keys, strict=True)
    ]
    fair = np.array([label.fair for label in labels])
    scale, held_out, losses = cross_fit_scale(found.scores, np.array(answers), sample_of(fair))
    return Fit(Fitted(pack(scale)), "rescaled", labels, verdicts_of(found, held_out), losses)


def _searched(
    database: Database, version: Version, index: NameIndex, labels: list[Label]
) -> tuple[list[Label], Found]:
    """Without the labels that the registry has outgrown: of an id since removed, or "none" of a name since added."""
    found = index.find([label.text for label in labels])
    asked = [
        keys[0] if label.answer == NONE else label.answer
        for label, keys in zip(labels, found.keys, strict=True)
    ]
    with database.transaction() as connection:
        added = registry.added_at(connection, version.task_id, set(asked))
    rows = [
        row
        for row, (label, key) in enumerate(zip(labels, asked, strict=True))
        if key in added
        and not (label.answer == NONE and added[key] > _asked_at(label) and found.scores[row, 0] > 0)
    ]
    if not rows:
        raise RazborError("Every label is of an entry that has left the registry. Import others.")
    return [labels[row] for row in rows], Found([found.keys[row] for row in rows], found.scores[rows])


def _asked_at(label: Label) -> datetime:
    """History is read against the registry as it was at the import."""
    return (label.fact.dated if label.fact.job_id else label.fact.stored_at) or datetime.now(UTC)
