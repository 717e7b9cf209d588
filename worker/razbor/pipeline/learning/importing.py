"""Storing what a labelled file brings anew."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from uuid import UUID

from sqlalchemy import Connection

from razbor.contracts.labels import Imported
from razbor.contracts.table import NO_COLUMN, Table
from razbor.kinds import kind_of
from razbor.kinds.task_labels import labels_for, terms_of
from razbor.labels.facts import Fact, text_digest
from razbor.labels.fairness import Counts, Terms, labels_of
from razbor.pipeline.learning.history import Use, read_labels
from razbor.store.catalog import tasks
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.learning import calibrations, fits, labels


def import_labels(database: Database, version: Version, table: Table, use: Use) -> Imported:
    """Store what the rows bring anew, and ask for a fit if there is any."""
    kind = kind_of(version.task)

    def not_stored(answers: Collection[str]) -> set[str]:
        with database.transaction() as connection:
            return kind.unknown(connection, version.task_id, answers)

    checked = version.task.review.target is not None and version.task.shared_options is not None
    read, account = read_labels(kind, table, replace(use, for_threshold=checked), not_stored)
    with database.transaction() as connection:
        new, account.changed = _news(
            connection, version, read, relabelled=use.relabelled, keep_dates=table.names.date != NO_COLUMN
        )
        if new:
            labels.add(connection, version.task_id, new)
            labels.note_changes(connection, version.task_id, len(new))
        now = tasks.version(connection, version.id)
        if account.changed or now.fit_error or _lacks_guards(connection, now):
            fits.want(connection, version.id)
        live = tasks.published(connection, version.task.name)
        if account.changed and live is not None and live.id != version.id:
            # Its labels changed too, and may not have grown enough for its own schedule to notice.
            fits.want(connection, live.id)
    with database.transaction() as connection:
        texts = {fact.digest for fact in read}
        own = [label for label in labels_for(connection, now, content=False) if label.digest in texts]
    account.unfair = Counts.of(own).unfair
    return account


def _lacks_guards(connection: Connection, version: Version) -> bool:
    active = calibrations.active(connection, version)
    return active is not None and not active.guarded and not version.labels_fitted


def _news(
    connection: Connection, version: Version, read: list[Fact], *, relabelled: bool, keep_dates: bool
) -> tuple[list[Fact], int]:
    """The facts to add, and the number of texts whose label they change."""
    imported = [
        fact for fact in labels.facts(connection, version.task_id, content=False) if fact.job_id is None
    ]
    known_ids = {(fact.digest, fact.external_id) for fact in imported}
    earlier = {label.digest: label for label in labels_of(imported, Terms())}
    alike = terms_of(connection, version).alike or ()
    new: list[Fact] = []
    changed = 0
    for label in labels_of(read, Terms()):
        facts = [fact._replace(version_id=version.id) for fact in label.requests]
        if (old := earlier.get(label.digest)) is not None:
            before = old.fact if keep_dates else old.fact._replace(dated=None)
            checked = relabelled or before.version_id in alike
            facts = _restated(facts, before, checked=checked, same=old.answer == label.answer)
            if _said(facts, label.answer, alike) == _said(old.requests, old.answer, alike):
                unknown_id = any(
                    fact.external_id and (fact.digest, fact.external_id) not in known_ids for fact in facts
                )
                new += facts if unknown_id else []
                continue
        new += facts
        changed += 1
    unsorted = {digest for digest, old in earlier.items() if old.fact.source == "history"}
    sorted_texts = _sorted_texts(connection, version, {fact.digest for fact in new if fact.chance} - unsorted)
    return [fact._replace(chance=0) if fact.digest in sorted_texts else fact for fact in new], changed


def _restated(facts: list[Fact], before: Fact, *, checked: bool, same: bool) -> list[Fact]:
    """A text imported before keeps its draw, its date if it has no other, and the options that it was checked against.

    Otherwise mending a few rows under new options would vouch for all, or make a sample of those few.
    """
    return [
        fact._replace(
            chance=before.chance if fact.source == before.source else fact.chance,
            blind=before.blind if same else fact.blind and before.blind,
            dated=fact.dated or before.dated,
            version_id=fact.version_id if checked else before.version_id,
        )
        for fact in facts
    ]


def _said(facts: Sequence[Fact], answer: str, alike: Collection[int]) -> tuple[object, ...]:
    """What an import says of a text, as far as its label goes."""
    return (
        answer,
        facts[-1].source,
        facts[-1].version_id in alike,
        max((own.dated for own in facts if own.dated), default=None),
    )


def _sorted_texts(connection: Connection, version: Version, digests: set[UUID]) -> set[UUID]:
    """Those that a threshold has already sorted. Back from another system, their answer may be razbor's own."""
    pages = labels.sorted_rows(connection, version.task_id) if digests else ()
    return {digest for page in pages for row in page if (digest := text_digest(row)) in digests}
