"""A version's labels, from its task's facts."""

import threading
from collections.abc import Collection
from uuid import UUID

from cachetools import LRUCache, cached
from sqlalchemy import Connection

from razbor.kinds import kind_of
from razbor.labels.fairness import Counts, Label, Terms, labels_of
from razbor.store.catalog import tasks
from razbor.store.catalog.tasks import Version
from razbor.store.learning import labels


def keys_of(version: Version) -> list[str] | None:
    """The answers that a label may have under this version; None if each row has its own."""
    return kind_of(version.task).outcomes(None) if version.task.shared_options else None


def terms_of(connection: Connection, version: Version, seen: Collection[UUID] = ()) -> Terms:
    asked, versions = kind_of(version.task).asked(), tasks.versions(connection, version.task.name)
    alike, keys = {other.id for other in versions if kind_of(other.task).asked() == asked}, keys_of(version)
    return Terms(keys and set(keys), alike, version.fair_since, seen)


def labels_for(connection: Connection, version: Version, *, content: bool = True) -> list[Label]:
    facts = labels.facts(connection, version.task_id, content=content)
    return labels_of(facts, terms_of(connection, version, labels.seen(connection, version)))


def labels_by_text(connection: Connection, version: Version, digests: Collection[UUID]) -> dict[UUID, Label]:
    facts = labels.facts(connection, version.task_id, digests, content=False)
    found = labels_of(facts, terms_of(connection, version)) if facts else []
    return {label.digest: label for label in found}


@cached(
    LRUCache(256),
    key=lambda connection, version: (connection.engine, version.id, version.label_changes),
    lock=threading.Lock(),
)
def count_labels(connection: Connection, version: Version) -> Counts:
    """As of `version`'s reading or later, so read it afresh for fresh counts."""
    return Counts.of(labels_for(connection, version, content=False))
