"""Importing labelled history."""

import hashlib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from uuid import UUID

from razbor.contracts.errors import InputError
from razbor.contracts.labels import Imported
from razbor.contracts.row import Row
from razbor.contracts.table import ColumnNames, Table
from razbor.contracts.validation import as_text
from razbor.kinds import kind_of
from razbor.kinds.choice import Choice
from razbor.pipeline import intake
from razbor.pipeline.tasks import alike
from razbor.store import fits, labels, tasks
from razbor.store.database import Database, dumps
from razbor.store.labels import NewLabel, Source
from razbor.store.tasks import Version

_WORD = re.compile(r"\w+")
_SHOWN = 10
_OUR_OUTPUT = {"status", "choice", "confidence", "calibration"}


def new_label(
    text: str, question: str | None, options: dict[str, str] | None, answer: str, source: Source
) -> NewLabel:
    """Texts that differ only in case, spacing and punctuation are one text."""
    words = _WORD.findall(unicodedata.normalize("NFKC", text).casefold().replace("ё", "е")) or [text.strip()]
    same = dumps([words, question, sorted((options or {}).items())])
    digest = UUID(bytes=hashlib.blake2b(same.encode(), digest_size=16).digest())
    return NewLabel(digest, text, question, options, answer, source)


def read_labels(
    kind: Choice, table: Table, *, train_only: bool, skip_unknown: bool
) -> tuple[list[NewLabel], Imported]:
    """One label for each distinct text, and an account of the rows."""
    found: dict[UUID, NewLabel] = {}
    votes: defaultdict[UUID, Counter[str]] = defaultdict(Counter)
    unknown: defaultdict[str, list[int]] = defaultdict(list)
    faults: list[str] = []
    rows = unlabelled = 0
    for record in table.records:
        rows += 1
        try:
            column = _label_column(record.cells, table.names)
            given = _given(record.cells, column, table.names)
            if given is None and record.error is None:
                unlabelled += 1
                continue
            row = intake.row_of(record, table.names, kind.own_fields())
            kind.check(row)
        except InputError as error:
            faults.append(f"line {record.line}: {error}")
            continue
        answer = kind.answer(given or "", row.options)
        if answer is None:
            unknown[given or ""].append(record.line)
            continue
        # razbor's own answers, imported back, would vouch for themselves.
        ours = column in ("answer", "choice") and record.cells.keys() >= _OUR_OUTPUT
        label = _label(row, answer, "example" if train_only or ours else "history")
        found.setdefault(label.digest, label)
        votes[label.digest][answer] += 1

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
    found, account = read_labels(
        kind_of(version.task), table, train_only=train_only, skip_unknown=skip_unknown
    )
    with database.transaction() as connection:
        changed = labels.import_all(connection, version, found, alike(connection, version))
        fits.note_labels(connection, version.task_id)
        if changed or tasks.version(connection, version.id).fit_error:
            fits.want(connection, version.id)
    return account.model_copy(update={"changed": changed})


def _label(row: Row, answer: str, source: Source) -> NewLabel:
    return replace(new_label(row.text, row.question, row.options, answer, source), external_id=row.id)


def _label_column(cells: Mapping[str, Any], names: ColumnNames) -> str:
    return names.label or ("label" if "label" in cells else "answer")


def _given(cells: Mapping[str, Any], column: str, names: ColumnNames) -> str | None:
    """The label as text, or None if the cell is empty."""
    given, listed = cells.get(column), cells.get(names.options or "options")
    # Ru-Jev's lines give the answer as an index into their options.
    if column == "answer" and type(given) is int and isinstance(listed, list):
        if not 0 <= given < len(listed):
            raise InputError(f"the answer {given} is not an index into its {len(listed)} options")
        given = listed[given]
    given = as_text(given)
    if given is not None and not isinstance(given, str):
        raise InputError("the label is not a text")
    return (given or "").strip() or None


def _stranger(given: str, lines: list[int]) -> str:
    more = f" and {len(lines) - _SHOWN} more" if len(lines) > _SHOWN else ""
    return f"unknown label {given[:80]!r} on line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:_SHOWN]))}{more}"


def _unknown_labels(kind: Choice, strangers: list[str]) -> str:
    listing = "".join(f"\n  {stranger}" for stranger in strangers[:_SHOWN])
    more = f"\n  and {len(strangers) - _SHOWN} more labels" if len(strangers) > _SHOWN else ""
    keys = f" The keys are: {', '.join(kind.outcomes(None)[:30])}." if kind.task.shared_options else ""
    return (
        f"Some labels are neither an option's key nor its words, so nothing was imported:{listing}{more}\n"
        f"Correct them, or label them `none`.{keys} --skip-unknown leaves them out, "
        "but the error rate then holds only for a flow without such rows."
    )
