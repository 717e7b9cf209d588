"""Importing labelled history."""

import hashlib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any
from uuid import UUID

from razbor.contracts.errors import InputError
from razbor.contracts.labels import Imported
from razbor.contracts.result import Answer
from razbor.contracts.row import Context
from razbor.contracts.table import ColumnNames, Table
from razbor.contracts.validation import as_text
from razbor.kinds import kind_of
from razbor.kinds.kind import Kind
from razbor.pipeline import intake
from razbor.pipeline.tasks import alike
from razbor.store import fits, labels, tasks
from razbor.store.database import Database, dumps
from razbor.store.labels import NewLabel, Source
from razbor.store.tasks import Version

_WORD = re.compile(r"\w+")
_SHOWN = 10
_OUR_OUTPUT = {"status", "choice", "confidence", "calibration"}


def text_digest(row: Context) -> UUID:
    """Texts that differ only in case, spacing and punctuation are one text."""
    plain = unicodedata.normalize("NFKC", row.text).casefold().replace("ё", "е")
    same = [_WORD.findall(plain) or [row.text.strip()], row.question, sorted((row.options or {}).items())]
    encoded = dumps(same if row.reading is None else [*same, row.reading["identity"]]).encode()
    return UUID(bytes=hashlib.blake2b(encoded, digest_size=16).digest())


def new_label(row: Context, answer: str, source: Source, external_id: str | None = None) -> NewLabel:
    return NewLabel(
        text_digest(row), row.text, row.question, row.options, row.reading, answer, source, external_id
    )


def read_labels(
    kind: Kind,
    table: Table,
    *,
    train_only: bool,
    skip_unknown: bool,
    not_stored: Callable[[Collection[str]], set[str]] = lambda _: set(),
) -> tuple[list[NewLabel], Imported]:
    """One label for each distinct text, and an account of the rows."""
    read: list[tuple[int, NewLabel]] = []
    unknown: defaultdict[str, list[int]] = defaultdict(list)
    faults: list[str] = []
    rows = unlabelled = 0
    for record in table.records:
        rows += 1
        try:
            given = given_label(record.cells, table.names)
            if given is None and record.error is None:
                unlabelled += 1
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
        # razbor's own answers, imported back, would vouch for themselves.
        ours = record.cells.keys() >= _OUR_OUTPUT and _label_column(record.cells, table.names) in (
            "answer",
            "choice",
        )
        picked = train_only or ours or kind.trains_only(record.cells)
        read.append((record.line, new_label(row, answer, "example" if picked else "history", row.id)))

    found: dict[UUID, NewLabel] = {}
    votes: defaultdict[UUID, Counter[str]] = defaultdict(Counter)
    absent = not_stored({label.answer for _, label in read})
    for line, label in read:
        if label.answer in absent:
            unknown[label.answer].append(line)
        else:
            found.setdefault(label.digest, label)
            votes[label.digest][label.answer] += 1

    strangers = [_stranger(given, lines) for given, lines in unknown.items()]
    if strangers and not skip_unknown:
        raise InputError(_unknown_labels(kind, strangers))
    if not found:
        raise InputError(
            " ".join([f"None of the {rows} rows has a usable label.", *(faults + strangers)[:1]])
        )
    account = Imported(
        rows=rows,
        distinct=len(found),
        changed=0,
        disputed=sum(len(answers) > 1 for answers in votes.values()),
        unlabelled=unlabelled,
        skipped=len(faults) + sum(len(lines) for lines in unknown.values()),
        faults=(strangers + faults)[:_SHOWN],
    )
    return [
        replace(label, answer=votes[digest].most_common(1)[0][0]) for digest, label in found.items()
    ], account


def import_labels(
    database: Database, version: Version, table: Table, *, train_only: bool, skip_unknown: bool
) -> Imported:
    """Store the labels, and ask for a fit if they bring anything new."""
    kind = kind_of(version.task)

    def not_stored(answers: Collection[str]) -> set[str]:
        with database.transaction() as connection:
            return kind.unknown(connection, version.task_id, answers)

    found, account = read_labels(
        kind, table, train_only=train_only, skip_unknown=skip_unknown, not_stored=not_stored
    )
    with database.transaction() as connection:
        changed = labels.import_all(connection, version, found, alike(connection, version))
        fits.note_labels(connection, version.task_id)
        if changed or tasks.version(connection, version.id).fit_error:
            fits.want(connection, version.id)
    return account.model_copy(update={"changed": changed})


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
        f"Correct them. {kind.how_to_answer(None)} --skip-unknown leaves them out, "
        "but the error rate then holds only for a flow without such rows."
    )
