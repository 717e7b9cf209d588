"""From a labelled file's rows to facts."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from razbor.contracts.errors import InputError
from razbor.contracts.labels import Imported
from razbor.contracts.result import Answer
from razbor.contracts.table import NO_COLUMN, ColumnNames, Table
from razbor.contracts.validation import as_text
from razbor.files.layout import is_output
from razbor.kinds import intake
from razbor.kinds.kind import Kind
from razbor.labels.facts import Fact, fact_about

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
    from razbor.deciding.promise.novelty import SAMPLE, novelty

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
