"""A question's options ranked again, once a person has answered another question about the row."""

import threading
from collections.abc import Mapping

import numpy as np
from cachetools import LRUCache, cached
from sqlalchemy import Connection

from razbor.deciding.options.links import Links
from razbor.deciding.packing import unpack
from razbor.kinds.judge import DECIMALS
from razbor.kinds.options.answers import choice_of
from razbor.store.catalog.tasks import Version
from razbor.store.learning import calibrations
from razbor.store.ledger.decisions import Decision


def reranked(
    connection: Connection, version: Version, decision: Decision, answers: Mapping[int, str]
) -> Decision:
    """By the calibration that made the decision. `answers` are by slot."""
    if decision.calibration is None or decision.probabilities is None:
        return decision
    if (links := _links(connection, version.task_id, decision.calibration, decision.slot)) is None:
        return decision
    keys = {
        slot: choice_of(version.learners[slot].question).outcomes(None) for slot in (*answers, decision.slot)
    }
    given = {slot: keys[slot].index(answer) for slot, answer in answers.items()}
    shares = links.reranked(np.array(decision.probabilities), given).astype(np.float64).round(DECIMALS)
    return decision._replace(
        probabilities=shares.tolist(),
        choice=keys[decision.slot][shares.argmax()],
        confidence=float(shares.max()),
    )


@cached(LRUCache(64), key=lambda connection, *which: (connection.engine, *which), lock=threading.Lock())
def _links(connection: Connection, task_id: int, calibration: int, slot: int) -> Links | None:
    stored = calibrations.links(connection, task_id, calibration, slot)
    return None if stored is None else unpack(Links, stored)
