"""A question's labels under one version, from its facts."""

import threading
from collections.abc import Collection, Sequence
from uuid import UUID

from cachetools import LRUCache, cached
from sqlalchemy import Connection

from razbor.contracts.options import NONE
from razbor.contracts.row import Context
from razbor.kinds.catalog import answer_type
from razbor.labels.facts import request_key, text_digest
from razbor.labels.fairness import Counts, Label, Terms, labels_of
from razbor.labels.succession import Succession, succession
from razbor.store.catalog import tasks
from razbor.store.catalog.tasks import Learner, Version
from razbor.store.learning import labels


def keys_of(learner: Learner) -> list[str] | None:
    """The answers that a label may have; None if they are not the same for every row."""
    return None if learner.question.tree is None else list({**learner.question.tree.words, NONE: None})


def succession_of(learner: Learner, versions: Sequence[Version]) -> Succession:
    """`versions` are all of its task's."""
    answer, tree = answer_type(learner.question), learner.question.tree
    others = (other.learner_of(learner.question_id) for other in versions)
    alike = [own for own in others if own and answer_type(own.question).meaning() == answer.meaning()]
    if tree is None:
        return Succession(frozenset(own.version_id for own in alike))
    trees = tuple((own.version_id, own.question.tree) for own in alike)
    return succession(tree, trees, ordered=answer.ordered)


def terms_of(
    connection: Connection, version: Version, learner: Learner, seen: Collection[UUID] = ()
) -> Terms:
    keys, past = keys_of(learner), succession_of(learner, tasks.versions(connection, version.task.name))
    return Terms(
        keys and set(keys),
        past.same,
        learner.fair_since,
        seen,
        version.task.clue_columns,
        past.renamed,
        past.changes,
    )


def labels_for(
    connection: Connection, version: Version, learner: Learner, *, content: bool = True
) -> list[Label]:
    facts = labels.facts(connection, version.task_id, learner.question_id, content=content)
    return labels_of(facts, terms_of(connection, version, learner, labels.seen(connection, version)))


def labels_by_slot(connection: Connection, version: Version) -> list[list[Label]]:
    return [labels_for(connection, version, learner) for learner in version.learners]


def labels_of_rows(
    connection: Connection, version: Version, rows: Sequence[Context]
) -> dict[int, dict[int, Label]]:
    """By slot and row, the label that the row's text has, if it is of today's options and flow."""
    digests = list(map(text_digest, rows))
    facts, known = labels.facts(connection, version.task_id, None, digests, content=False), {}
    keys = [
        request_key(own, row.clues, version.task.clue_columns) for own, row in zip(digests, rows, strict=True)
    ]
    for learner in version.learners:
        if own := [fact for fact in facts if fact.question_id == learner.question_id]:
            found = {label.key: label for label in labels_of(own, terms_of(connection, version, learner))}
            known[learner.slot] = {
                row: found[key] for row, key in enumerate(keys) if key in found and found[key].current
            }
    return known


@cached(
    LRUCache(256),
    key=lambda connection, version, learner: (
        connection.engine,
        version.id,
        learner.slot,
        version.label_changes,
    ),
    lock=threading.Lock(),
)
def count_labels(connection: Connection, version: Version, learner: Learner) -> Counts:
    """As of `version`'s reading or later, so read it afresh for fresh counts."""
    return Counts.of(labels_for(connection, version, learner, content=False))
