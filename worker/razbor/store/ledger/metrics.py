"""Figures for monitoring, read without visiting the rows that wait."""

from sqlalchemy import Connection

from razbor.contracts.job import LANES, Lane
from razbor.contracts.keys import Reach
from razbor.contracts.metrics import Backlog
from razbor.contracts.result import EventType
from razbor.store.database import run
from razbor.store.ledger import reach as within

_PACE_SECONDS = 60
_PACE_EVENTS = 20_000


def backlogs(connection: Connection, reach: Reach) -> dict[Lane, Backlog]:
    found = run(
        connection,
        f"""SELECT lane, sum(remaining) AS rows, extract(epoch FROM now() - min(created_at)) AS oldest_seconds,
                  count(error) AS blocked_jobs
           FROM jobs j WHERE remaining > 0 AND {within.of_jobs(reach)} GROUP BY lane""",
        **within.parameters(reach),
    )
    waiting = {row["lane"]: Backlog.model_validate(row) for row in found.mappings()}
    return {lane: waiting.get(lane, Backlog()) for lane in LANES}


def pace(connection: Connection) -> dict[EventType, float]:
    """Events a second over the last minute or, if that holds too many to read, over its end."""
    found = run(
        connection,
        """SELECT type, count(*) AS events, CAST(extract(epoch FROM now() - min(created_at)) AS float8) AS seconds
           FROM (SELECT type, created_at FROM events ORDER BY number DESC LIMIT :most) newest
           WHERE created_at > now() - make_interval(secs => :seconds) GROUP BY type""",
        most=_PACE_EVENTS,
        seconds=_PACE_SECONDS,
    ).all()
    cut_short = sum(row.events for row in found) == _PACE_EVENTS
    seconds = max(1, *(row.seconds for row in found)) if cut_short else _PACE_SECONDS
    return {row.type: row.events / seconds for row in found}
