"""Calibrations: immutable, numbered within their task."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from razbor.contracts.errors import NotFoundError
from razbor.contracts.model import ModelRef
from razbor.store.database import dumps, run
from razbor.store.tasks import Version


@dataclass(frozen=True)
class Fitted:
    """What a worker needs of a calibration."""

    state: bytes
    embedder: ModelRef | None = None
    releases: dict[int, float] = field(default_factory=dict)
    unlearned: list[str] = field(default_factory=list)


def add(
    connection: Connection, version: Version, fitted: Fitted, threshold: float | None, summary: dict[str, Any]
) -> int:
    """Store a calibration and make it the version's own."""
    run(connection, "SELECT FROM tasks WHERE id = :id FOR NO KEY UPDATE", id=version.task_id)
    number: int = run(
        connection,
        """
        INSERT INTO calibrations (task_id, number, version_id, threshold, releases, embedder, embedder_revision,
                                  summary, state, purges)
        SELECT :task, coalesce(max(number), 0) + 1, :version, :threshold, CAST(:releases AS json), :embedder,
               :revision, CAST(:summary AS json), :state, :purges
        FROM calibrations WHERE task_id = :task RETURNING number
        """,
        task=version.task_id,
        version=version.id,
        threshold=threshold,
        releases=dumps({str(earlier): floor for earlier, floor in fitted.releases.items()}),
        embedder=fitted.embedder.name if fitted.embedder else None,
        revision=fitted.embedder.revision if fitted.embedder else None,
        summary=dumps(summary),
        state=fitted.state,
        purges=version.purges,
    ).scalar_one()
    activate(connection, version, number)
    return number


def activate(connection: Connection, version: Version, number: int) -> None:
    activated = run(
        connection,
        """UPDATE versions v SET calibration = c.number FROM calibrations c
           WHERE v.id = :version AND c.version_id = v.id AND c.number = :number AND c.state IS NOT NULL""",
        version=version.id,
        number=number,
    )
    if not activated.rowcount:
        raise NotFoundError(
            f"Version {version.number} of task {version.task.name!r} has no calibration {number} to use."
        )


def fitted(connection: Connection, task_id: int, number: int) -> Fitted:
    state, embedder, revision, releases, unlearned = run(
        connection,
        """SELECT state, embedder, embedder_revision, releases, summary -> 'unlearned' FROM calibrations
           WHERE task_id = :task AND number = :number""",
        task=task_id,
        number=number,
    ).one()
    pinned = ModelRef(embedder, revision) if embedder else None
    return Fitted(state, pinned, {int(earlier): floor for earlier, floor in releases.items()}, unlearned)


def releasable(connection: Connection, version: Version) -> list[int]:
    """The earlier calibrations whose rejected rows the version's own may release."""
    found = run(
        connection,
        """SELECT CAST(json_object_keys(releases) AS int) FROM calibrations
           WHERE task_id = :task AND number = :number""",
        task=version.task_id,
        number=version.calibration,
    )
    return list(found.scalars())


def summaries(
    connection: Connection, version_id: int, number: int | None = None
) -> list[tuple[int, datetime, dict[str, Any]]]:
    """Number, time and summary of one of the version's calibrations, or of all, oldest first."""
    found = run(
        connection,
        """SELECT number, created_at, summary FROM calibrations
           WHERE version_id = :version AND number = coalesce(:number, number) ORDER BY number""",
        version=version_id,
        number=number,
    )
    return [(number, created_at, summary) for number, created_at, summary in found]


def embedder_revision(connection: Connection, name: str) -> str | None:
    """The revision at which this embedder was last used."""
    return run(
        connection,
        "SELECT embedder_revision FROM calibrations WHERE embedder = :name ORDER BY created_at DESC LIMIT 1",
        name=name,
    ).scalar()
