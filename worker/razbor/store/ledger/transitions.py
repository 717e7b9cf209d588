"""Every change of a decision's state. `MOVES` lists them, and each statement here is guarded by it."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Connection

from razbor.contracts.errors import ConflictError
from razbor.contracts.job import Lane
from razbor.contracts.result import Reason, Status
from razbor.store.database import dumps, run
from razbor.store.ledger.places import Place

Move = Literal[
    "decide", "decide again", "recall", "answer", "undo", "correct", "send back", "cancel", "retry"
]

MOVES: dict[Move, tuple[set[Status], set[Status]]] = {
    # By a worker: for the first time, under a newer calibration, and after audits have shown its run to be bad.
    "decide": ({"queued"}, {"accepted", "review", "failed"}),
    "decide again": ({"review"}, {"accepted", "review", "failed"}),
    "recall": ({"accepted"}, {"review", "failed"}),
    # By a person. An undo goes back to the state that the answer or the correction left.
    "answer": ({"review"}, {"reviewed"}),
    "correct": ({"accepted", "review", "reviewed", "failed", "cancelled"}, {"reviewed"}),
    "undo": ({"reviewed"}, {"accepted", "review", "reviewed", "failed", "cancelled"}),
    "send back": ({"accepted", "reviewed", "failed", "cancelled"}, {"review"}),
    # For a whole job.
    "cancel": ({"queued", "review"}, {"cancelled"}),
    "retry": ({"failed", "cancelled"}, {"queued"}),
}
"""By move, the states that it starts from, and those that it may end in. A decision is born `queued`."""

_BY_WORKERS: tuple[Move, ...] = ("decide", "decide again", "recall")


def _allowed(move: Move, new_state: str) -> str:
    """The condition on the decision `old`."""
    starts, ends = (", ".join(f"'{state}'" for state in sorted(states)) for states in MOVES[move])
    return f"old.state IN ({starts}) AND {new_state} IN ({ends})"


@dataclass
class Referral:
    """Why a decision goes to a person, and how it was drawn."""

    reason: Reason
    chance: float = 0
    pool: str | None = None
    lot: float | None = None
    cleared: bool = False
    passage: tuple[int, int] | None = None
    urgency: float = 0

    def in_queue(self, job_id: int, lane: Lane) -> dict[str, Any]:
        """Its columns. Urgent rows come first, the likeliest ahead; then the interactive lane, then the bulk one.

        Within a lane, the rows that measure the error come first: audits, then pools by lot. The order within a
        job is random, so that those answered resemble those waiting.
        """
        bulk, by_job = lane == "bulk", job_id + random.random()
        if self.reason == Reason.URGENT:
            rank, turn = int(bulk), 1 - self.urgency
        elif not self.chance:
            rank, turn = 5 if bulk else 3, by_job
        else:
            rank, turn = 4 if bulk else 2, -1 / by_job if self.lot is None else self.lot
        return vars(self) | {"rank": rank, "turn": turn}


@dataclass
class Ruling:
    """What a worker made of a decision that it found in the state `was`."""

    position: int
    slot: int
    was: Status
    state: Status
    reason: str | None = None
    choice: str | None = None
    confidence: float | None = None
    branch: str | None = None
    confidence_at_depth: float | None = None
    keys: list[str] | None = None
    probabilities: object = None
    scores: object = None
    score: float | None = None
    calibration: int | None = None
    path: str | None = None
    tokens: int = 0
    referral: Referral | None = None

    @property
    def place(self) -> Place:
        return Place(self.position, self.slot)


_RULED = {
    "state": "text",
    "reason": "text",
    "choice": "text",
    "confidence": "real",
    "branch": "text",
    "confidence_at_depth": "real",
    "keys": "text[]",
    "probabilities": "real[]",
    "scores": "real[]",
    "score": "real",
    "calibration": "int",
    "path": "text",
    "tokens": "int",
    "chance": "float8",
    "pool": "text",
    "lot": "float8",
    "passage": "int[]",
    "rank": "smallint",
    "turn": "float8",
}
_DERIVED = {
    "answer": "CASE state WHEN 'accepted' THEN coalesce(branch, choice) END",
    "cleared": "coalesce(cleared, false)",
    "version_id": "CASE state WHEN 'review' THEN CAST(:version AS bigint) END",
    "checked_by": "CASE state WHEN 'review' THEN coalesce(calibration, 0) END",
}


def record(
    connection: Connection, job_id: int, lane: Lane, version_id: int, rulings: Sequence[Ruling]
) -> list[Ruling]:
    """Returns the rulings that hold. A decision that a person has changed meanwhile stays as they left it."""
    recorded = []
    for move in _BY_WORKERS:
        if own := {ruling.place: ruling for ruling in rulings if ruling.was in MOVES[move][0]}:
            lines = [
                vars(ruling) | ruling.referral.in_queue(job_id, lane) | {"referral": None}
                if ruling.referral
                else ruling
                for ruling in own.values()
            ]
            changed = run(connection, _recording(move), job=job_id, version=version_id, rulings=dumps(lines))
            recorded += [own[Place(*place)] for place in changed.all()]
    return recorded


def _recording(move: Move) -> str:
    """Every decision is there already. An upsert reaches it by the index, whatever the planner believes."""
    columns = [*_RULED, *_DERIVED]
    return f"""
        INSERT INTO decisions AS old (job_id, position, slot, {", ".join(columns)})
        SELECT :job, position, slot, {", ".join([*_RULED, *_DERIVED.values()])}
        FROM json_to_recordset(CAST(:rulings AS json)) AS new (
            position int, slot smallint, cleared boolean, {", ".join(map(" ".join, _RULED.items()))})
        ON CONFLICT (job_id, position, slot) DO UPDATE SET
            {", ".join(f"{column} = excluded.{column}" for column in columns)},
            asked_at = CASE 'review' WHEN old.state THEN old.asked_at WHEN excluded.state THEN now() END,
            revision = old.revision + (old.state <> excluded.state)::int
        WHERE {_allowed(move, "excluded.state")}
          -- Only what waits in a pool is a worker's to decide again.
          AND (old.state <> 'review' OR (old.pool IS NOT NULL AND old.reason <> 'audit'))
        RETURNING position, slot"""


def settle(
    connection: Connection, move: Move, job_id: int, place: Place, state: Status, answer: str | None
) -> None:
    """A person's answer, their correction, or the undo of either."""
    changes = """answer = :answer, answered_at = CASE :state WHEN 'reviewed' THEN now() END,
                 reason = CASE WHEN :state = 'failed' THEN (
                     SELECT reason FROM events WHERE (job_id, position, slot) = (:job, :position, :slot)
                                                 AND type = 'failed' ORDER BY revision DESC LIMIT 1)
                               WHEN old.state <> 'failed' THEN reason END"""
    _move_one(connection, move, job_id, place, changes, state=state, answer=answer)


def send_back(connection: Connection, job_id: int, place: Place, version_id: int) -> None:
    # Somebody is waiting for this one, whichever lane it came by.
    referral = Referral(Reason.RETURNED).in_queue(job_id, "interactive")
    changes = """answer = NULL, answered_at = NULL, asked_at = now(), version_id = :version, checked_by = 0,
                 reason = :reason, chance = :chance, pool = :pool, lot = :lot, cleared = :cleared, passage = NULL,
                 rank = :rank, turn = :turn"""
    _move_one(connection, "send back", job_id, place, changes, state="review", version=version_id, **referral)


def _move_one(
    connection: Connection, move: Move, job_id: int, place: Place, changes: str, **values: object
) -> None:
    moved = run(
        connection,
        f"""UPDATE decisions old SET state = :state, revision = revision + 1, {changes}
            WHERE job_id = :job AND position = :position AND slot = :slot AND {_allowed(move, ":state")}""",
        job=job_id,
        **place._asdict(),
        **values,
    )
    if not moved.rowcount:
        raise ConflictError("The row waits for a worker, or has changed meanwhile. Look at it again.")


def cancel(connection: Connection, job_id: int) -> list[Place]:
    return _move_all(connection, "cancel", job_id, "cancelled", events=1)


def retry(connection: Connection, job_id: int) -> list[Place]:
    return _move_all(connection, "retry", job_id, "queued", events=0)


def _move_all(connection: Connection, move: Move, job_id: int, state: Status, events: int) -> list[Place]:
    moved = run(
        connection,
        f"""UPDATE decisions old SET state = :state, reason = NULL, revision = revision + :events
            WHERE job_id = :job AND {_allowed(move, ":state")} RETURNING position, slot""",
        job=job_id,
        state=state,
        events=events,
    )
    return sorted(Place(*place) for place in moved)
