"""Erasing rows with every copy of their texts: labels, cached scores, and the state fitted from them."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain
from typing import Any

from sqlalchemy import Connection

from razbor.contracts.errors import ConflictError, NotFoundError
from razbor.contracts.purge import Purge, Purged, PurgedTask
from razbor.contracts.report import Summary
from razbor.contracts.settings import Settings
from razbor.contracts.validation import as_text
from razbor.kinds.catalog import predictor_of
from razbor.labels.facts import text_digest
from razbor.pipeline.learning.task_labels import labels_by_slot
from razbor.pipeline.tasks.versions import reread
from razbor.store import notices
from razbor.store.catalog import tasks
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.learning import calibrations, fits
from razbor.store.ledger import jobs
from razbor.store.ledger import purge as store


@dataclass(frozen=True)
class Erased:
    account: Purged
    current: list[Version]
    """The current version of each of the account's tasks."""
    refitting: list[Version]


def erase(database: Database, purge: Purge) -> Erased:
    """The old calibrations go on deciding until their refits end; then `finish` or the sweep retires them."""
    with database.transaction() as connection:
        return _erase(connection, purge)


def finish(database: Database, erased: Erased) -> Purged:
    with database.transaction() as connection:
        store.retire(connection)
    for task, version in zip(erased.account.tasks, erased.current, strict=True):
        refitted = reread(database, version)
        with database.transaction() as connection:
            task.accepted_after = _accepted(_active(connection, refitted))
    return erased.account


def rehearse(database: Database, purge: Purge, settings: Settings) -> Purged:
    """Do it all and roll it back. The trial fits run in this process, and are not stored."""
    with database.transaction() as connection, connection.begin_nested() as trial:
        erased = _erase(connection, purge)
        left = [labels_by_slot(connection, v) for v in erased.current]
        trial.rollback()
    for task, version, found in zip(erased.account.tasks, erased.current, left, strict=True):
        if any(found):
            from razbor.pipeline.learning.fit import fit_labels

            parts = fit_labels(database, version, found, settings.embedder).parts
            task.accepted_after = _accepted(
                [parts[slot].summary if slot in parts else None for slot in range(len(found))]
            )
    return erased.account


def _erase(connection: Connection, purge: Purge) -> Erased:
    task_id = None if purge.task is None else tasks.current(connection, purge.task).task_id
    if purge.job is not None:
        jobs.by_id(connection, purge.job)
    rows, spared = store.mark(connection, purge, task_id)
    if purge.row_id is not None and purge.job is None and store.distinct_texts(connection) > 1:
        raise ConflictError(
            f"The id {purge.row_id!r} stands on different texts, which may be different people's. Name the job "
            "or the task too."
        )
    if purge.row_id is not None:
        store.mark_other_ids(connection)
    versions, scores = _versions_by_task(connection), 0
    for page in store.marked_rows(connection):
        scores += _erase_scores(connection, page, versions)
        store.mark_copies(
            connection, [text_digest(row) for row in page], [row.text for row in page if row.text]
        )
    for page in store.marked_labels(connection):
        scores += _erase_scores(connection, page, versions)
    erased_labels = store.erase_labels(connection)
    emptied = store.erase_rows(connection, purge)
    store.taint(connection, list(erased_labels))

    current = [version for version in tasks.all_current(connection) if version.task_id in erased_labels]
    refitting = [version for version in fits.in_use(connection) if version.task_id in erased_labels]
    for version in refitting:
        fits.want(connection, version.id)
    notices.send(connection)
    touched = [
        PurgedTask(
            name=version.task.name,
            labels=erased_labels[version.task_id],
            calibrations=store.tainted(connection, version.task_id),
            accepted_before=_accepted(_active(connection, version)),
            accepted_after=None,
        )
        for version in current
    ]
    messages = _erase_messages(connection, purge)
    account = Purged(rows=rows, jobs=emptied, spared=spared, scores=scores, messages=messages, tasks=touched)
    if account.is_empty and not purge.spares_unfinished:
        what = f"the id {purge.row_id!r}" if purge.row_id is not None else f"job {purge.job}"
        given = sum(own is not None for own in purge.model_dump().values())
        raise NotFoundError(
            f"Nothing was erased: no row, label or rejected message matches {what}"
            + (" and the other conditions." if given > 1 else ".")
        )
    return Erased(account, current, refitting)


def delete_task(database: Database, name: str) -> None:
    """With all of its jobs, labels, calibrations and cached scores. Other tasks keep what they have."""
    with database.transaction() as connection:
        task_id = tasks.current(connection, name).task_id
        everything = Purge(older_than=timedelta(0), task=name)
        if waiting := store.mark(connection, everything, task_id)[1]:
            raise ConflictError(
                f"{waiting:,} rows of task {name!r} still wait for a worker or a person, so it was not deleted. "
                "Cancel their jobs first: `razbor status` lists them."
            )
        versions = _versions_by_task(connection)
        for page in chain(store.marked_rows(connection), store.marked_labels(connection)):
            _erase_scores(connection, page, versions)
        tasks.delete(connection, task_id)


def _versions_by_task(connection: Connection) -> dict[int, list[Version]]:
    versions = defaultdict(list)
    for version in tasks.every_version(connection):
        versions[version.task_id].append(version)
    return versions


def _erase_scores(connection: Connection, page: Sequence[Any], versions: dict[int, list[Version]]) -> int:
    """The cache is keyed by what the model read, which differs from version to version."""
    digests = {
        digest
        for task_id in {row.task_id for row in page}
        for version in versions[task_id]
        for digest in predictor_of(version.task).cached(
            version, [row for row in page if row.task_id == task_id]
        )
    }
    return store.erase_scores(connection, list(digests))


def _erase_messages(connection: Connection, purge: Purge) -> int:
    changed = 0
    for message_id, body in store.rejected_bodies(connection, purge):
        message = json.loads(body)
        if purge.task is not None and _task_named(message) != purge.task:
            continue
        rest = None if purge.row_id is None else _without(message, purge.row_id)
        if rest is None or rest != message:
            store.replace_rejected(connection, message_id, None if purge.row_id is None else json.dumps(rest))
            changed += 1
    return changed


def _task_named(message: object) -> object:
    task = message.get("task") if isinstance(message, dict) else None
    return task.get("name") if isinstance(task, dict) else task


def _without(value: object, row_id: str) -> object:
    """A rejected message may have any shape, so the row is looked for everywhere in it."""
    if isinstance(value, list):
        return [_without(item, row_id) for item in value]
    if not isinstance(value, dict):
        return value
    if as_text(value.get("id")) == row_id:
        return {}
    return {name: _without(item, row_id) for name, item in value.items()}


def _active(connection: Connection, version: Version) -> list[Summary | None]:
    return [calibrations.active(connection, learner) for learner in version.learners]


def _accepted(summaries: Sequence[Summary | None]) -> float | None:
    """The mean over the questions."""
    shares = [own.quality.accepted for own in summaries if own and own.quality]
    return sum(shares) / len(summaries) if shares else None
