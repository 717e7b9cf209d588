"""Tasks, their versions, and the questions of each."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from typing import Any

from cachetools import LRUCache, cached
from sqlalchemy import Connection

from razbor.contracts.errors import NotFoundError
from razbor.contracts.keys import EVERYTHING, Reach
from razbor.contracts.model import ModelRef
from razbor.contracts.question import Question
from razbor.contracts.task import Task
from razbor.contracts.validation import storable
from razbor.store.database import copy, run, run_prepared


@dataclass(frozen=True)
class Learner:
    """One question under one version, with what it has learned."""

    slot: int
    """Its place among the version's questions, from 0."""
    name: str | None
    question: Question
    version_id: int = 0
    question_id: int = 0
    calibration: int | None = None
    """The version's, if that had labels of this question."""
    threshold: float | None = None
    """The calibration's threshold, unless audits have shown drift since it was fitted."""
    pool_thresholds: dict[str, float] = field(default_factory=dict)
    """Likewise, its thresholds for pools of waiting rows."""
    outdated: bool = False
    """Audits have shown drift since the calibration was fitted."""
    related: Sequence[int] = ()
    """The slots whose answers tell something of its own."""
    drift_at: datetime | None = None
    fair_since: datetime | None = None
    labels_fitted: int = 0
    fair_fitted: int = 0
    pools_fitted: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Version:
    task: Task
    model: ModelRef
    learners: Sequence[Learner]
    embedder: ModelRef | None = None
    """None until it is pinned."""
    id: int = 0
    task_id: int = 0
    number: int = 0
    calibration: int | None = None
    published: bool = False
    fits_wanted: int = 0
    fits_done: int = 0
    fit_error: str | None = None
    label_changes: int = 0
    changes_fitted: int = 0
    changes_seen: int = 0
    stream_checked: int = 0
    stream_run: int | None = None
    purges: int = 0

    @property
    def fit_owed(self) -> bool:
        return self.fits_done < self.fits_wanted

    def learner_of(self, question_id: int) -> Learner | None:
        return next((own for own in self.learners if own.question_id == question_id), None)


@dataclass(frozen=True)
class NewVersion:
    task: Task
    model: ModelRef
    embedder: ModelRef | None
    digest: str


@cached(LRUCache(256), key=lambda connection, *which: (connection.engine, *which), lock=threading.Lock())
def _defined(
    connection: Connection, version_id: int, digest: str
) -> tuple[Task, list[tuple[str | None, Question]]] | None:
    """A definition never changes, and a tree's takes megabytes. None if it has just been deleted."""
    sql = "SELECT definition::text FROM versions WHERE id = :id AND digest = :digest"
    if (definition := run(connection, sql, id=version_id, digest=digest).scalar()) is None:
        return None
    task = Task.model_validate_json(definition)
    return task, list(task.asked.items())


def select(connection: Connection, condition: str, **parameters: object) -> list[Version]:
    """Versions `v` of tasks `t` that meet an SQL condition. For use within `store`."""
    found = run_prepared(
        connection,
        f"""
        SELECT v.digest, v.model, v.revision, v.embedder, v.embedder_revision,
               v.id, v.task_id, v.number, v.calibration, coalesce(v.number = t.current_version, false),
               v.fits_wanted, v.fits_done, v.fit_error, t.label_changes, v.changes_fitted, v.changes_seen,
               v.stream_checked, v.stream_run, t.purges,
               v.id, l.question_id, c.number, CASE WHEN NOT outdated THEN c.threshold END,
               coalesce(CASE WHEN NOT outdated THEN c.pool_thresholds END, '{{}}'), outdated,
               coalesce(c.related, '{{}}'), q.drift_at, q.fair_since, l.labels_fitted, l.fair_fitted, l.pools_fitted
        FROM versions v JOIN tasks t ON t.id = v.task_id
        JOIN learners l ON l.version_id = v.id JOIN questions q ON q.id = l.question_id
        LEFT JOIN calibrations c ON (c.task_id, c.number, c.slot) = (v.task_id, v.calibration, l.slot)
        CROSS JOIN LATERAL (SELECT coalesce(c.created_at <= q.drift_at, false) AS outdated) o
        WHERE {condition}
        ORDER BY t.name, v.number, l.slot
        """,
        **parameters,
    )
    grouped = [list(lines) for _, lines in groupby(found, key=lambda line: line[5])]
    return [own for lines in grouped if (own := _version(connection, lines))]


def _version(connection: Connection, lines: Sequence[Any]) -> Version | None:
    digest, model, revision, embedder, embedder_revision, *state = lines[0][:19]
    if (defined := _defined(connection, state[0], digest)) is None:
        return None
    task, asked = defined
    learners = [Learner(slot, *asked[slot], *line[19:]) for slot, line in enumerate(lines)]
    pinned = None if embedder is None else ModelRef(embedder, embedder_revision)
    return Version(task, ModelRef(model, revision), learners, pinned, *state)


def version(connection: Connection, version_id: int) -> Version:
    if not (found := select(connection, "v.id = :id", id=version_id)):
        raise NotFoundError("The task has been deleted.")
    return found[0]


def versions(connection: Connection, name: str) -> list[Version]:
    return select(connection, "t.name = :name", name=name)


def published(connection: Connection, name: str) -> Version | None:
    found = select(connection, "t.name = :name AND v.number = t.current_version", name=storable(name))
    return found[0] if found else None


def current(connection: Connection, name: str, reach: Reach = EVERYTHING) -> Version:
    """The published version: the one that the task's name means. A task out of reach reads as absent."""
    if not reach.covers(name) or (found := published(connection, name)) is None:
        known = ", ".join(other.task.name for other in all_current(connection, reach)[:20]) or "none yet"
        raise NotFoundError(f"There is no task named {name!r}. Stored tasks: {known}.")
    return found


def every_version(connection: Connection) -> list[Version]:
    return select(connection, "true")


def all_current(connection: Connection, reach: Reach = EVERYTHING) -> list[Version]:
    return [own for own in select(connection, "v.number = t.current_version") if reach.covers(own.task.name)]


def ids_within(connection: Connection, reach: Reach, name: str | None = None) -> list[int] | None:
    """Of the named task or, with no name, of those in reach. None stands for all."""
    if name is not None:
        return [current(connection, name, reach).task_id]
    return None if reach.tasks is None else [own.task_id for own in all_current(connection, reach)]


def lock(connection: Connection, name: str) -> int:
    """The task's id. It is added if it is new, and two savers of its versions take turns."""
    sql = """INSERT INTO tasks (name) VALUES (:name)
             ON CONFLICT (name) DO UPDATE SET current_version = tasks.current_version RETURNING id"""
    return int(run(connection, sql, name=name).scalar_one())


def by_digest(connection: Connection, name: str, digest: str) -> Version | None:
    found = select(connection, "t.name = :name AND v.digest = :digest", name=name, digest=digest)
    return found[0] if found else None


def add_version(
    connection: Connection, task_id: int, new: NewVersion, question_ids: Sequence[int | None]
) -> Version:
    """Under the task's `lock`. By slot, `question_ids` name the stored questions; None asks for a new one."""
    version_id = run(
        connection,
        """
        INSERT INTO versions (task_id, number, digest, definition, model, revision)
        SELECT :task, coalesce(max(number), 0) + 1, :digest, CAST(:definition AS json), :model, :revision
        FROM versions WHERE task_id = :task RETURNING id
        """,
        task=task_id,
        digest=new.digest,
        definition=new.task.model_dump_json(),
        model=new.model.name,
        revision=new.model.revision,
    ).scalar_one()
    pin_embedder(connection, version_id, new.embedder)
    for slot, (name, known) in enumerate(zip(new.task.asked, question_ids, strict=True)):
        add = "INSERT INTO questions (task_id) VALUES (:task) RETURNING id"
        run(
            connection,
            "INSERT INTO learners (version_id, slot, question_id, name) VALUES (:version, :slot, :question, :name)",
            version=version_id,
            slot=slot,
            question=known or run(connection, add, task=task_id).scalar_one(),
            name=name,
        )
    return version(connection, version_id)


def add_aliases(connection: Connection, learner: Learner, aliases: Iterable[tuple[str, str]]) -> None:
    """Pairs of a key and an answer that it stands for."""
    lines = ((learner.version_id, learner.slot, *pair) for pair in aliases)
    copy(connection, "aliases (version_id, slot, key, answer)", lines)


def has_alias(connection: Connection, learner: Learner, key: str) -> bool:
    sql = "SELECT EXISTS (SELECT FROM aliases WHERE (version_id, slot, key) = (:version, :slot, :key))"
    return bool(run(connection, sql, version=learner.version_id, slot=learner.slot, key=key).scalar())


def pin_embedder(connection: Connection, version_id: int, embedder: ModelRef | None) -> None:
    sql = "UPDATE versions SET embedder = :name, embedder_revision = :revision WHERE id = :id"
    run(
        connection,
        sql,
        id=version_id,
        name=embedder and embedder.name,
        revision=embedder and embedder.revision,
    )


def publish(connection: Connection, version: Version, *, only_first: bool) -> bool:
    """False if it had to be the task's first published version, and is not."""
    changed = run(
        connection,
        """UPDATE tasks SET current_version = :number
           WHERE id = :id AND (NOT :first OR coalesce(current_version, :number) = :number)""",
        number=version.number,
        id=version.task_id,
        first=only_first,
    )
    return bool(changed.rowcount)


def delete(connection: Connection, task_id: int) -> None:
    run(connection, "DELETE FROM tasks WHERE id = :id", id=task_id)


def mark_drift(connection: Connection, question_id: int, fair_since: datetime, *, live: bool) -> None:
    """Stop counting older labels as a fair sample. Drift in the `live` flow also voids the question's thresholds."""
    run(
        connection,
        """
        WITH task AS (UPDATE tasks SET label_changes = label_changes + 1
                      WHERE id = (SELECT task_id FROM questions WHERE id = :id))
        UPDATE questions SET drift_at = CASE WHEN :live THEN now() ELSE drift_at END,
                             fair_since = greatest(fair_since, :since)
        WHERE id = :id
        """,
        live=live,
        since=fair_since,
        id=question_id,
    )
