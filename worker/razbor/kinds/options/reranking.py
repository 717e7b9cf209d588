"""A question's options ranked again, once a person has answered another question about the row."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
from cachetools import LRUCache, cached
from sqlalchemy import Connection

from razbor.contracts.errors import CalibrationError
from razbor.deciding.inputs import Floats
from razbor.deciding.options.links import Links
from razbor.deciding.packing import unpack
from razbor.kinds.judge import DECIMALS
from razbor.store.learning import calibrations
from razbor.store.ledger.decisions import Decision


def reranked(
    connection: Connection, task_id: int, decision: Decision, keys: Sequence[str], given: Mapping[int, int]
) -> Decision:
    """By the calibration that made the decision. `given` has, by slot, the places of other questions' answers."""
    if decision.calibration is None or decision.probabilities is None:
        return decision
    if (links := _links(connection, task_id, decision.calibration, decision.slot)) is None:
        return decision
    shares = links.reranked(_whole(decision, keys, links), given).astype(np.float64).round(DECIMALS)
    return decision._replace(
        keys=None,
        probabilities=shares.tolist(),
        choice=keys[int(shares.argmax())],
        confidence=float(shares.max()),
    )


def _whole(decision: Decision, keys: Sequence[str], links: Links) -> Floats:
    """The options whose probability was not stored share what is left."""
    stored = np.array(decision.probabilities, np.float64)
    if decision.keys is None:
        return stored
    whole = np.full(links.outcomes, max(1 - stored.sum(), 0) / max(links.outcomes - len(stored), 1))
    whole[[keys.index(key) for key in decision.keys]] = stored
    return whole


@cached(LRUCache(64), key=lambda connection, *which: (connection.engine, *which), lock=threading.Lock())
def _links(connection: Connection, task_id: int, calibration: int, slot: int) -> Links | None:
    stored = calibrations.links(connection, task_id, calibration, slot)
    # A card in the first order is better than none.
    with suppress(CalibrationError):
        return None if stored is None else unpack(Links, stored)
    return None
