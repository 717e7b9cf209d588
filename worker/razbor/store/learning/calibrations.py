"""Calibrations: immutable, numbered within their task, with a part for each question that had labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection

from razbor.contracts.errors import NotFoundError
from razbor.contracts.model import ModelRef
from razbor.contracts.report import Calibration, Level, Summary
from razbor.store.catalog.tasks import Learner, Version
from razbor.store.database import dumps, run
from razbor.store.learning.fits import IN_USE

# Of a task's newest, which `rollback` can go back to. Each takes up to 27 MB for a question.
KEPT = 5


@dataclass(frozen=True)
class Fitted:
    """What a worker needs of a calibration."""

    state: bytes
    embedder: ModelRef | None = None
    unlearned: list[str] = field(default_factory=list)
    least_familiarity: float | None = None
    unreliable: list[str] = field(default_factory=list)
    threshold_without_clues: float | None = None
    levels: Sequence[Level] = ()
    least_usual_familiarity: float | None = None


@dataclass(frozen=True)
class Part:
    """One question's part of a new calibration."""

    fitted: Fitted
    summary: Summary
    pool_thresholds: dict[str, float] = field(default_factory=dict)
    related: Sequence[int] = ()
    links: bytes | None = None


def add(connection: Connection, version: Version, parts: Mapping[int, Part]) -> int:
    """Store a calibration from its parts by slot, and make it the version's own."""
    run(connection, "SELECT FROM tasks WHERE id = :id FOR NO KEY UPDATE", id=version.task_id)
    sql = "SELECT coalesce(max(number), 0) + 1 FROM calibrations WHERE task_id = :task"
    number: int = run(connection, sql, task=version.task_id).scalar_one()
    for slot, part in parts.items():
        embedder = part.fitted.embedder
        run(
            connection,
            """
            INSERT INTO calibrations (task_id, number, slot, version_id, threshold, pool_thresholds, embedder,
                                      embedder_revision, summary, state, related, links, purges)
            VALUES (:task, :number, :slot, :version, :threshold, CAST(:pools AS json), :embedder, :revision,
                    CAST(:summary AS json), :state, CAST(:related AS smallint[]), :links, :purges)
            """,
            task=version.task_id,
            number=number,
            slot=slot,
            version=version.id,
            threshold=part.summary.threshold,
            pools=dumps(part.pool_thresholds),
            embedder=embedder and embedder.name,
            revision=embedder and embedder.revision,
            summary=part.summary.model_dump_json(),
            state=part.fitted.state,
            related=list(part.related),
            links=part.links,
            purges=version.purges,
        )
    activate(connection, version, number)
    _drop_superseded(connection, version.task_id, number - KEPT)
    return number


def _drop_superseded(connection: Connection, task_id: int, up_to: int) -> None:
    """Their figures stay. A version that nobody uses loses its own too, and is fitted anew if it is used again."""
    run(
        connection,
        f"""UPDATE versions v SET calibration = NULL, fits_wanted = 0, fits_done = 0 FROM tasks t
            WHERE t.id = v.task_id AND t.id = :task AND v.calibration <= :up_to AND NOT {IN_USE}""",
        task=task_id,
        up_to=up_to,
    )
    run(
        connection,
        """UPDATE calibrations c SET state = NULL WHERE task_id = :task AND number <= :up_to AND state IS NOT NULL
           AND NOT EXISTS (SELECT FROM versions WHERE id = c.version_id AND calibration = c.number)""",
        task=task_id,
        up_to=up_to,
    )


def set_aside(connection: Connection, version: Version, fault: str) -> bool:
    """Stop using the version's calibration. False if that has happened already."""
    known = {"task": version.task_id, "version": version.id, "number": version.calibration, "fault": fault}
    sql = "UPDATE versions SET calibration = NULL WHERE id = :version AND calibration = :number"
    if not run(connection, sql, **known).rowcount:
        return False
    run(
        connection,
        "UPDATE calibrations SET fault = :fault WHERE task_id = :task AND number = :number",
        **known,
    )
    return True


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
            f"Version {version.number} of task {version.task.name!r} has no calibration {number} to use. "
            f"Only the task's newest {KEPT} are kept, and none from before a purge."
        )


def fitted(connection: Connection, version: Version) -> dict[int, Fitted]:
    """The parts of the version's calibration, by slot."""
    sql = """SELECT slot, state, embedder, embedder_revision, summary FROM calibrations
             WHERE task_id = :task AND number = :number"""
    parts = {}
    for slot, state, name, revision, stored in run(
        connection, sql, task=version.task_id, number=version.calibration
    ):
        summary, embedder = Summary.model_validate(stored), ModelRef(name, revision) if name else None
        parts[slot] = Fitted(
            state or b"",
            embedder,
            summary.unlearned,
            summary.least_familiarity,
            summary.unreliable,
            summary.threshold_without_clues,
            summary.levels,
            summary.least_usual_familiarity,
        )
    return parts


def links(connection: Connection, task_id: int, number: int, slot: int) -> bytes | None:
    sql = "SELECT links FROM calibrations WHERE task_id = :task AND number = :number AND slot = :slot"
    return run(connection, sql, task=task_id, number=number, slot=slot).scalar()


def listing(connection: Connection, learner: Learner, number: int | None = None) -> list[Calibration]:
    """Its part of one calibration, or of each, oldest first."""
    found = run(
        connection,
        """SELECT number, created_at, fault, summary FROM calibrations
           WHERE version_id = :version AND slot = :slot AND number = coalesce(:number, number) ORDER BY number""",
        version=learner.version_id,
        slot=learner.slot,
        number=number,
    )
    return [
        Calibration(
            **summary,
            number=own,
            question=learner.name,
            created_at=at,
            fault=fault,
            active=own == learner.calibration,
        )
        for own, at, fault, summary in found
    ]


def active(connection: Connection, learner: Learner) -> Calibration | None:
    return None if learner.calibration is None else listing(connection, learner, learner.calibration)[0]


def recent_fault(connection: Connection, version: Version) -> tuple[int, str] | None:
    """The number and the fault of a calibration that was set aside, until a day after it was replaced."""
    found = run(
        connection,
        """SELECT number, fault FROM calibrations c WHERE version_id = :version AND fault IS NOT NULL
           AND NOT EXISTS (SELECT FROM calibrations WHERE version_id = :version AND number > c.number
                                                      AND created_at < now() - interval '1 day')
           ORDER BY number DESC LIMIT 1""",
        version=version.id,
    ).first()
    return found and (found.number, found.fault)


def embedder_revision(connection: Connection, name: str) -> str | None:
    """The revision at which this embedder was last used."""
    return run(
        connection,
        "SELECT embedder_revision FROM calibrations WHERE embedder = :name ORDER BY created_at DESC LIMIT 1",
        name=name,
    ).scalar()
