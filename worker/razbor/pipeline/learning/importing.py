"""Storing what a labelled file brings anew."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from uuid import UUID

from sqlalchemy import Connection

from razbor.contracts.labels import Imported, Unfair
from razbor.contracts.table import NO_COLUMN, Table
from razbor.kinds.answer import AnswerType
from razbor.labels.facts import Fact, text_digest
from razbor.labels.fairness import Counts, Terms, labels_of
from razbor.pipeline.learning.history import Use, read_labels
from razbor.pipeline.learning.task_labels import labels_for, terms_of
from razbor.store.catalog import tasks
from razbor.store.catalog.tasks import Learner, Version
from razbor.store.database import Database
from razbor.store.learning import calibrations, fits, labels


def import_labels(database: Database, version: Version, table: Table, use: Use) -> Imported:
    """Store what the rows bring anew, and ask for a fit if there is any."""

    def not_stored(answer: AnswerType, answers: Collection[str]) -> set[str]:
        with database.transaction() as connection:
            return answer.unknown(connection, version.task_id, answers)

    read = read_labels(version.task, table, replace(use, for_threshold=True), not_stored)
    keep_dates = table.names.date != NO_COLUMN
    with database.transaction() as connection:
        new = []
        for learner, (facts, account) in zip(version.learners, read, strict=True):
            own, account.changed = _news(
                connection, version, learner, facts, relabelled=use.relabelled, keep_dates=keep_dates
            )
            new += own
        if new:
            labels.add(connection, version.task_id, new)
            labels.note_changes(connection, version.task_id, len(new))
        now, changed = tasks.version(connection, version.id), any(account.changed for _, account in read)
        if changed or now.fit_error or _lacks_guards(connection, now):
            fits.want(connection, version.id)
        live = tasks.published(connection, version.task.name)
        if changed and live is not None and live.id != version.id:
            # Its labels changed too, and may not have grown enough for its own schedule to notice.
            fits.want(connection, live.id)
    for learner, (facts, account) in zip(now.learners, read, strict=True):
        with database.transaction() as connection:
            stored, texts = (
                labels_for(connection, now, learner, content=False),
                {fact.digest for fact in facts},
            )
        account.unfair = Counts.of([label for label in stored if label.digest in texts]).unfair
    return _of_form(now, [account for _, account in read]) if now.task.is_form else read[0][1]


def _of_form(version: Version, accounts: Sequence[Imported]) -> Imported:
    """Each count is the greatest among the questions."""
    unfair: Counter[Unfair] = Counter()
    for account in accounts:
        unfair |= Counter(account.unfair)
    counts = ("changed", "disputed", "unlabelled", "skipped")
    return max(accounts, key=lambda own: own.distinct).model_copy(
        update={
            **{name: max(getattr(own, name) for own in accounts) for name in counts},
            "faults": list(dict.fromkeys(fault for own in accounts for fault in own.faults)),
            "notes": [note for own in accounts for note in own.notes],
            "unfair": dict(unfair),
            "questions": dict(zip(version.task.asked, accounts, strict=True)),
        }
    )


def _lacks_guards(connection: Connection, version: Version) -> bool:
    active = ((own, calibrations.active(connection, own)) for own in version.learners)
    return any(found is not None and not found.guarded and not own.labels_fitted for own, found in active)


def _news(
    connection: Connection,
    version: Version,
    learner: Learner,
    read: list[Fact],
    *,
    relabelled: bool,
    keep_dates: bool,
) -> tuple[list[Fact], int]:
    """The facts to add, and the number of texts whose label they change."""
    stored = labels.facts(connection, version.task_id, learner.question_id, content=False)
    imported = [fact for fact in stored if fact.job_id is None]
    known_ids = {(fact.digest, fact.external_id) for fact in imported}
    by_clues = Terms(clue_columns=version.task.clue_columns)
    earlier = {label.key: label for label in labels_of(imported, by_clues)}
    by_text = {label.digest: label for label in earlier.values()}
    same_question = terms_of(connection, version, learner).same_question or ()
    new: list[Fact] = []
    changed = 0
    for label in labels_of(read, by_clues):
        facts = [
            fact._replace(version_id=version.id, question_id=learner.question_id) for fact in label.requests
        ]
        if (old := earlier.get(label.key) or by_text.get(label.digest)) is not None:
            before = old.fact if keep_dates else old.fact._replace(dated=None)
            checked = relabelled or before.version_id in same_question
            facts = _restated(facts, before, checked=checked, same=old.answer == label.answer)
            said = _said(facts, label.answer, same_question)
            if old.key == label.key and said == _said(old.requests, old.answer, same_question):
                unknown_id = any(
                    fact.external_id and (fact.digest, fact.external_id) not in known_ids for fact in facts
                )
                new += facts if unknown_id else []
                continue
        new += facts
        changed += 1
    unsorted = {old.digest for old in earlier.values() if old.fact.source == "history"}
    sorted_texts = _sorted_texts(connection, learner, {fact.digest for fact in new if fact.chance} - unsorted)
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


def _said(facts: Sequence[Fact], answer: str, same_question: Collection[int]) -> tuple[object, ...]:
    """What an import says of a text, as far as its label goes."""
    return (
        answer,
        facts[-1].source,
        facts[-1].version_id in same_question,
        max((own.dated for own in facts if own.dated), default=None),
    )


def _sorted_texts(connection: Connection, learner: Learner, digests: set[UUID]) -> set[UUID]:
    """Those that a threshold has already sorted. Back from another system, their answer may be razbor's own."""
    pages = labels.sorted_rows(connection, learner.question_id) if digests else ()
    return {digest for page in pages for row in page if (digest := text_digest(row)) in digests}
