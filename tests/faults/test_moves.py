"""The table of transitions is what the database lets happen."""

from itertools import product
from typing import get_args

import pytest

from faults.traffic import citizens
from razbor.contracts.errors import ConflictError
from razbor.contracts.result import Status
from razbor.store.database import run
from razbor.store.ledger import transitions
from razbor.store.ledger.places import Place
from razbor.store.ledger.transitions import MOVES, Ruling

STATES = get_args(Status)
PLACE = Place(position=0, slot=1)


def answer_in(state):
    return "roads" if state in ("accepted", "reviewed") else None


def attempt(connection, move, job, version, end):
    """True if it says that it has moved the decision. The last three moves know only one end."""
    if move in ("decide", "decide again", "recall"):
        (was,) = MOVES[move][0]
        ruling = Ruling(*PLACE, was, end, choice="roads")
        return bool(transitions.record(connection, job, "bulk", version, [ruling]))
    if move in ("cancel", "retry"):
        return PLACE in getattr(transitions, move)(connection, job)
    try:
        if move == "send back":
            transitions.send_back(connection, job, PLACE, version)
        else:
            transitions.settle(connection, move, job, PLACE, end, answer_in(end))
    except ConflictError:
        return False
    return True


@pytest.mark.parametrize("move", MOVES)
def test_a_move_makes_the_transitions_that_are_listed_and_no_other(cluster, local_task, move):
    job = cluster.client.submit(local_task(form=True), citizens(1, 0)).id
    [(version,)] = cluster.sql("SELECT version_id FROM jobs")
    made = set()
    with cluster.client.session.database.transaction() as connection:
        # A worker has no way to give a person's answer, and a constraint stops it before the guard does.
        run(connection, "ALTER TABLE decisions DROP CONSTRAINT decisions_answer")
        for start, end in product(STATES, STATES):
            sql = "UPDATE decisions SET state = :state, reason = 'low_confidence', pool = 'lane bulk'"
            run(connection, sql, state=start)
            look = "SELECT state, ctid FROM decisions ORDER BY slot"
            before = run(connection, look).all()
            moved = attempt(connection, move, job, version, end)
            after = run(connection, look).all()
            # Any write gives a line another place.
            assert moved == (after[PLACE.slot] != before[PLACE.slot])
            if move not in ("cancel", "retry"):
                assert after[::2] == before[::2]
            if moved:
                made.add((start, after[PLACE.slot].state))
        connection.rollback()
    assert made == set(product(*MOVES[move]))
