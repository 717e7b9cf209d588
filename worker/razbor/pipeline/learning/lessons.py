"""What a fit is given of each question, beside its labels."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection

from razbor.contracts.result import Reason
from razbor.deciding.promise.changes import NEGLIGIBLE, OUTNUMBERED
from razbor.kinds.judge import Lesson
from razbor.labels import pools
from razbor.labels.fairness import Label, labels_of
from razbor.labels.succession import Change
from razbor.pipeline.learning.task_labels import terms_of
from razbor.store.catalog.tasks import Learner, Version
from razbor.store.learning import labels
from razbor.store.ledger import runs
from razbor.store.reviewing import waiting


def lesson_of(connection: Connection, version: Version, learner: Learner, found: list[Label]) -> Lesson:
    changes, orphans = open_changes(connection, version, learner, found)
    awaited = awaited_pools(connection, version, learner).union(change.pool for change in changes)
    return Lesson(found, awaited, changes, orphans)


def open_changes(
    connection: Connection, version: Version, learner: Learner, found: Sequence[Label]
) -> tuple[list[Change], list[Label]]:
    """The changes of options that the fair labels may hide, and the labels of the options that they removed."""
    terms = terms_of(connection, version, learner)
    if not terms.changes or learner.question.review.target is None:
        return [], []
    orphans, gone = [], {key for change in terms.changes for key in change.removed}
    if gone:
        facts = labels.facts(connection, version.task_id, learner.question_id, content=True)
        orphans = [own for own in labels_of(facts, replace(terms, keys=None)) if own.answer in gone]
    in_flow, fair = {own.answer for own in orphans if own.fair}, [label for label in found if label.fair]
    left, still_open = {branch for change in terms.changes for branch in change.left}, []
    for change in terms.changes:
        before = [label for label in fair if label.drawn.version_id in change.before]
        # Labels of leaves follow a move. To labels that stop at the branch it left, the leaf is a new option.
        stranded = sum(label.answer in left for label in before) > NEGLIGIBLE * len(fair)
        own = replace(
            change,
            added=(*change.added, *change.moved) if stranded else change.added,
            removed=tuple(key for key in change.removed if key in in_flow),
        )
        if len(before) > OUTNUMBERED * len(fair) and (own.added or own.split or own.removed):
            still_open.append(own)
    return still_open, orphans


def awaited_pools(connection: Connection, version: Version, learner: Learner) -> frozenset[str]:
    """The pools that wait for a threshold of their own."""
    in_runs = map(pools.of_run, runs.unfinished(connection, version, learner))
    untested = waiting.by_pool(connection, learner, (*pools.UNTESTED, Reason.UNCALIBRATED))
    return frozenset({*untested, *in_runs}) - pools.OF_LANES
