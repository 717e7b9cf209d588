"""Storing what a labelled file brings anew."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from uuid import UUID

from sqlalchemy import Connection

from razbor.contracts.labels import Imported, Unfair
from razbor.contracts.table import NO_COLUMN, Table
from razbor.files.doubts_file import recognised
from razbor.kinds.answer import AnswerType
from razbor.labels.facts import Fact, text_digest
from razbor.labels.fairness import Counts, labels_of
from razbor.labels.imports import Earlier
from razbor.pipeline.learning import mending
from razbor.pipeline.learning.former_answers import former_answer
from razbor.pipeline.learning.history import Use, read_labels
from razbor.pipeline.learning.task_labels import terms_of
from razbor.store.catalog import tasks
from razbor.store.catalog.tasks import Learner, Version
from razbor.store.database import Database
from razbor.store.learning import calibrations, fits, labels


def import_labels(database: Database, version: Version, table: Table, use: Use) -> Imported:
    """Store what the rows bring anew, and ask for a fit if there is any."""
    table, of_doubts = recognised(table)
    if of_doubts:
        accounts = mending.import_doubts(database, version, table, use)
    else:
        accounts = _import_history(database, version, table, use)
    return _of_form(version, accounts) if version.task.is_form else accounts[0]


def _import_history(database: Database, version: Version, table: Table, use: Use) -> list[Imported]:
    def not_stored(answer: AnswerType, answers: Collection[str]) -> set[str]:
        with database.transaction() as connection:
            return answer.unknown(connection, version.task_id, answers)

    with database.transaction() as connection:
        former = [former_answer(connection, version, learner) for learner in version.learners]
    read = read_labels(version.task, table, replace(use, for_threshold=True), not_stored, former)
    keep_dates = table.names.date != NO_COLUMN
    new = []
    for learner, (facts, account) in zip(version.learners, read, strict=True):
        new += _news(
            database, version, learner, facts, account, relabelled=use.relabelled, keep_dates=keep_dates
        )
    with database.transaction() as connection:
        mending.store(connection, version, new, changed=any(account.changed for _, account in read))
        now = tasks.version(connection, version.id)
        if not now.fit_owed and (now.fit_error or _lacks_guards(connection, now)):
            fits.want(connection, version.id)
    for learner, (facts, account) in zip(now.learners, read, strict=True):
        with database.transaction() as connection:
            stored = labels.facts(connection, now.task_id, learner.question_id, content=False)
            terms = terms_of(connection, now, learner, labels.seen(connection, now))
        found, texts = labels_of(stored, terms), {own.digest for own in facts}
        account.unfair = Counts.of([label for label in found if label.digest in texts]).unfair
    return [account for _, account in read]


def _of_form(version: Version, accounts: Sequence[Imported]) -> Imported:
    """Each count is the greatest among the questions."""
    unfair: Counter[Unfair] = Counter()
    for account in accounts:
        unfair |= Counter(account.unfair)
    counts = ("changed", "mended", "disputed", "unlabelled", "skipped")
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
    database: Database,
    version: Version,
    learner: Learner,
    read: list[Fact],
    account: Imported,
    *,
    relabelled: bool,
    keep_dates: bool,
) -> list[Fact]:
    """The facts to add. The `account` learns what they change."""
    with database.transaction() as connection:
        terms = terms_of(connection, version, learner)
        stored = labels.facts(connection, version.task_id, learner.question_id, content=False)
    # Outside any transaction: Postgres ends one that idles, and a large history takes a while.
    earlier = Earlier(stored, terms)
    read = [fact._replace(version_id=version.id, question_id=learner.question_id) for fact in read]
    news = earlier.news(read, relabelled=relabelled, keep_dates=keep_dates)
    account.changed, account.mended = news.changed, news.mended
    account.notes += mending.notes(news.mended, news.outdated)
    drawn = {fact.digest for fact in news.facts if fact.chance}
    with database.transaction() as connection:
        sorted_texts = _sorted_texts(connection, learner, drawn - earlier.history)
    return [fact._replace(chance=0) if fact.digest in sorted_texts else fact for fact in news.facts]


def _sorted_texts(connection: Connection, learner: Learner, digests: set[UUID]) -> set[UUID]:
    """Those that a threshold has already sorted. Back from another system, their answer may be razbor's own."""
    pages = labels.sorted_rows(connection, learner.question_id) if digests else ()
    return {digest for page in pages for row in page if (digest := text_digest(row)) in digests}
