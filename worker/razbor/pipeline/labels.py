"""Importing labelled history."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from sqlalchemy import Connection

from razbor.contracts.errors import InputError
from razbor.contracts.labels import Imported
from razbor.contracts.result import Answer
from razbor.contracts.table import NO_COLUMN, ColumnNames, Table
from razbor.contracts.validation import as_text
from razbor.files.layout import is_output
from razbor.kinds import kind_of
from razbor.kinds.kind import Kind
from razbor.kinds.task_labels import labels_for, terms_of
from razbor.labels.facts import Fact, fact_about, text_digest
from razbor.labels.fairness import Counts, Terms, labels_of
from razbor.pipeline import intake
from razbor.store import calibrations, fits, labels, tasks
from razbor.store.database import Database
from razbor.store.tasks import Version

_SHOWN = 10
_SKIPPING = "--skip-unknown leaves them out, but the error rate then holds only for a flow without such rows."
# The share of a history that blank rows unlike the rest may be, and the standard errors that show them so.
_TELLING_BLANKS, _BLANKS_ALARM = 0.01, 3.0
# Of one text. More could not be told apart by any purge, and would not change its answer.
_REPEATS_WITH_NO_ID = 20


@dataclass(frozen=True)
class Use:
    train_only: bool = False
    skip_unknown: bool = False
    relabelled: bool = False
    for_threshold: bool = False


def read_labels(
    kind: Kind,
    table: Table,
    use: Use,
    not_stored: Callable[[Collection[str]], set[str]] = lambda _: set(),
) -> tuple[list[Fact], Imported]:
    """A fact for each labelled request, and an account of the rows."""
    read: list[tuple[int, Fact, str]] = []
    unknown: defaultdict[str, list[int]] = defaultdict(list)
    faults: list[str] = []
    blank: list[str] = []
    rows = unlabelled = 0
    # A program's rows have no header to have been looked through.
    usual_date = "date" if kind.subject == "text" else None
    date_column = None if table.names.date == NO_COLUMN else table.names.date or usual_date
    for record in table.records:
        rows += 1
        try:
            given = given_label(record.cells, table.names)
            if given is None and record.error is None:
                unlabelled += 1
                blank += [
                    text
                    for text in [intake.text_of(kind, record.cells, table.names)]
                    if isinstance(text, str)
                ]
                continue
            row = intake.checked(kind, record, table.names)
        except InputError as error:
            faults.append(f"line {record.line}: {error}")
            continue
        answer = kind.answer(given or "", row.options)
        if answer is None:
            unknown[given if isinstance(given, str) else f"with the keys {', '.join(given or ())}"].append(
                record.line
            )
            continue
        picked = use.train_only or kind.trains_only(record.cells)
        # In razbor's own output an answer is the model's, or was written beside the model's.
        blind = not is_output(record.cells)
        fact = fact_about(
            row, answer, "example" if picked else "history", blind=blind, chance=float(not picked)
        )
        date = str(as_text(record.cells.get(date_column or "")) or "").strip() if date_column else ""
        read.append((record.line, fact._replace(external_id=row.id), date))

    absent = not_stored({fact.answer for _, fact, _ in read})
    for line, fact, _ in read:
        if fact.answer in absent:
            unknown[fact.answer].append(line)
    strangers = [_stranger(given, lines) for given, lines in unknown.items()]
    if strangers and not use.skip_unknown:
        raise InputError(_unknown_labels(kind, strangers))
    dates = _dates({date for _, _, date in read if date})
    dated = [fact._replace(dated=dates.get(date)) for _, fact, date in read if fact.answer not in absent]
    if not (facts := _each_request_once(dated)):
        raise InputError(
            " ".join([f"None of the {rows} rows has a usable label.", *(faults + strangers)[:1]])
        )
    if use.for_threshold and not (use.train_only or use.skip_unknown):
        _refuse_telling_blanks(facts, [text for text in blank if text.strip()])
    has_dates = date_column is not None and (table.names.date is not None or any(date for _, _, date in read))
    account = Imported(
        rows=rows,
        distinct=len({fact.digest for fact in facts}),
        changed=0,
        disputed=sum(count > 1 for count in Counter(own for own, _ in {fact[:2] for fact in facts}).values()),
        unlabelled=unlabelled,
        skipped=len(faults) + sum(len(lines) for lines in unknown.values()),
        faults=(strangers + faults)[:_SHOWN],
        date_column=date_column if has_dates else None,
        undated=sum(fact.dated is None for fact in dated) if has_dates else 0,
        undated_example=next(
            (f"{date[:40]!r} on line {line}" for line, _, date in read if date and date not in dates), None
        ),
    )
    return facts, account


def _refuse_telling_blanks(facts: Sequence[Fact], blank: Sequence[str]) -> None:
    """Rows that were left blank at random do no harm. The ones that people found hard are those that matter."""
    share = len(blank) / (len(blank) + len(facts))
    if share < _TELLING_BLANKS:
        return
    from razbor.deciding.novelty import SAMPLE, novelty

    draw = random.Random(0)
    some, others = draw.sample(facts, min(len(facts), SAMPLE)), draw.sample(blank, min(len(blank), SAMPLE))
    found = novelty([fact.text for fact in some], [fact.answer for fact in some], others)
    if found.matters(_BLANKS_ALARM) and found.share * share >= _TELLING_BLANKS:
        raise InputError(
            f"{len(blank):,} rows have no label, and they are unlike the labelled ones, so nothing was imported. "
            "Without them the history would look easier than the flow. Label them, with `none` where no option "
            f"fits. {_SKIPPING}"
        )


def _dates(cells: Collection[str]) -> dict[str, datetime]:
    if not cells:
        return {}
    from razbor.labels.dates import read_dates

    return read_dates(cells, datetime.now(UTC))


def _each_request_once(facts: Sequence[Fact]) -> list[Fact]:
    """Exports that overlap hold one request twice."""
    times: Counter[object] = Counter()
    kept = []
    for fact in facts:
        key = fact.digest if fact.external_id is None else (fact.digest, fact.external_id, fact.answer)
        times[key] += 1
        if times[key] <= (_REPEATS_WITH_NO_ID if fact.external_id is None else 1):
            kept.append(fact)
    return kept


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


def _label_column(cells: Mapping[str, Any], names: ColumnNames) -> str:
    return names.label or ("label" if "label" in cells else "answer")


def given_label(cells: Mapping[str, Any], names: ColumnNames) -> Answer | None:
    """None if the cell is empty."""
    column = _label_column(cells, names)
    given, listed = cells.get(column), cells.get(names.options or "options")
    # Ru-Jev's lines give the answer as an index into their options.
    if column == "answer" and type(given) is int and isinstance(listed, list):
        if not 0 <= given < len(listed):
            raise InputError(f"the answer {given} is not an index into its {len(listed)} options")
        given = listed[given]
    if isinstance(given, dict):
        return {str(as_text(name)): value for name, value in given.items()}
    given = as_text(given)
    if given is not None and not isinstance(given, str):
        raise InputError("the label is not a text")
    return (given or "").strip() or None


def _stranger(given: str, lines: list[int]) -> str:
    more = f" and {len(lines) - _SHOWN} more" if len(lines) > _SHOWN else ""
    return f"unknown label {given[:80]!r} on line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:_SHOWN]))}{more}"


def _unknown_labels(kind: Kind, strangers: list[str]) -> str:
    listing = "".join(f"\n  {stranger}" for stranger in strangers[:_SHOWN])
    more = f"\n  and {len(strangers) - _SHOWN} more labels" if len(strangers) > _SHOWN else ""
    return (
        f"Some labels are no answer to the task, so nothing was imported:{listing}{more}\n"
        f"Correct them. {kind.how_to_answer(None)} {_SKIPPING}"
    )
