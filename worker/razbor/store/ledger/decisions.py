"""Reading decisions. A decision is one question about one row; `transitions` changes them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from razbor.contracts.result import Status
from razbor.store.database import run
from razbor.store.ledger.places import OF_ROWS, Place, of_rows

ROW_STATES: tuple[Status, ...] = ("review", "queued", "failed", "cancelled", "reviewed", "accepted")
"""A row is in the first of these states that any of its decisions is in."""


class Decision(NamedTuple):
    position: int
    slot: int
    state: Status
    choice: str | None
    confidence: float | None
    keys: list[str] | None
    probabilities: list[float | None] | None
    score: float | None
    reason: str | None
    answer: str | None
    calibration: int | None
    path: str | None
    branch: str | None
    # A page goes without the rest, which `tables` describes.
    tokens: int = 0
    chance: float | None = 0
    pool: str | None = None
    lot: float | None = None
    suggested: bool = False
    passage: list[int] | None = None
    rank: int | None = None
    confidence_at_depth: float | None = None

    @property
    def blind(self) -> bool:
        """It waits for an answer that will measure the model's error."""
        return self.state == "review" and self.chance != 0 and not self.suggested


# Arrays come as JSON, which is the quickest to read.
_OF_A_PAGE = """position, slot, state, choice, confidence, to_json(keys), to_json(probabilities), score, reason,
                answer, calibration, path, branch"""


def of_row(connection: Connection, job_id: int, position: int) -> list[Decision]:
    """By slot."""
    found = run(
        connection,
        f"""SELECT {_OF_A_PAGE}, tokens, chance, pool, lot, suggested, passage, rank, confidence_at_depth
            FROM decisions WHERE job_id = :job AND position = :position ORDER BY slot""",
        job=job_id,
        position=position,
    )
    return [Decision(*line) for line in found]


def page(connection: Connection, job_id: int, positions: Sequence[int]) -> list[Decision]:
    sql = f"SELECT {_OF_A_PAGE} FROM decisions WHERE {OF_ROWS} ORDER BY position, slot"
    return [Decision(*line) for line in run(connection, sql, **of_rows(job_id, positions)).all()]


def queued(connection: Connection, job_id: int, positions: Sequence[int]) -> list[Place]:
    sql = f"SELECT position, slot FROM decisions WHERE {OF_ROWS} AND state = 'queued'"
    return [Place(*place) for place in run(connection, sql, **of_rows(job_id, positions))]


def set_chance(connection: Connection, job_id: int, decision: Decision) -> None:
    """Store its `chance` and `suggested`, which are settled when somebody first sees it."""
    run(
        connection,
        """UPDATE decisions SET chance = :chance, suggested = :suggested
           WHERE job_id = :job AND position = :position AND slot = :slot""",
        job=job_id,
        **{name: getattr(decision, name) for name in ("chance", "suggested", "position", "slot")},
    )


def tally(connection: Connection, job_id: int) -> list[tuple[int, Status, str | None, int]]:
    """How many decisions the job has by slot, state and, for those in review, reason."""
    found = run(
        connection,
        """SELECT slot, state, CASE state WHEN 'review' THEN reason END, count(*)
           FROM decisions WHERE job_id = :job GROUP BY 1, 2, 3 ORDER BY 4 DESC""",
        job=job_id,
    )
    return [(slot, state, reason, count) for slot, state, reason, count in found]


def tally_rows(connection: Connection, job_id: int) -> dict[Status, int]:
    found = run(
        connection,
        """SELECT state, count(*) FROM (
               SELECT min(array_position(CAST(:states AS text[]), state)) AS state FROM decisions
               WHERE job_id = :job GROUP BY position) r
           GROUP BY 1 ORDER BY 2 DESC""",
        job=job_id,
        states=list(ROW_STATES),
    )
    return {ROW_STATES[state - 1]: count for state, count in found}


def failures(connection: Connection, job_id: int, limit: int) -> list[str]:
    found = run(
        connection,
        """SELECT DISTINCT ON (position) reason FROM decisions
           WHERE job_id = :job AND state = 'failed' ORDER BY position, slot LIMIT :limit""",
        job=job_id,
        limit=limit,
    )
    return list(found.scalars())


def recent(connection: Connection, version_id: int, limit: int) -> Sequence[Any]:
    """Job, position, slot, confidence, calibration and state of the version's newest decisions that were made."""
    return run(
        connection,
        """
        SELECT d.* FROM (SELECT id FROM jobs WHERE version_id = :version ORDER BY id DESC) j
        CROSS JOIN LATERAL (
            SELECT job_id, position, slot, coalesce(confidence_at_depth, confidence) AS confidence, calibration, state
            FROM decisions WHERE job_id = j.id AND confidence IS NOT NULL ORDER BY position DESC LIMIT :limit) d
        LIMIT :limit
        """,
        version=version_id,
        limit=limit,
    ).all()
