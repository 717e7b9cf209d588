"""From a labelled file's rows to facts, for each of a task's questions."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from razbor.contracts.errors import InputError
from razbor.contracts.labels import Imported
from razbor.contracts.question import OptionQuestion
from razbor.contracts.table import NO_COLUMN, Record, Table, fold
from razbor.contracts.task import Task
from razbor.contracts.validation import as_text
from razbor.files.layout import is_output
from razbor.kinds import intake
from razbor.kinds.answer import AnswerType
from razbor.kinds.catalog import answer_type, reader_of
from razbor.labels.facts import Fact, fact_about
from razbor.pipeline.learning.former_answers import FormerAnswer
from razbor.pipeline.learning.label_cells import LabelCells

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


NotStored = Callable[[AnswerType, Collection[str]], set[str]]


def read_labels(
    task: Task,
    table: Table,
    use: Use,
    not_stored: NotStored = lambda *_: set(),
    former: Sequence[FormerAnswer] = (),
) -> list[tuple[list[Fact], Imported]]:
    """By slot, a fact for each labelled request, and an account of the rows."""
    reader, names, columns = reader_of(task), table.names, dict.fromkeys(table.columns)
    if task.is_form and names.label is not None:
        raise InputError("A task with `questions` takes no label column. Give each question its `column`.")
    questions = [_Answers(LabelCells(name, own, answer_type(own), names)) for name, own in task.asked.items()]
    for question, own in zip(questions, former, strict=False):
        question.former = own
    # A program's rows have no header to have been looked through.
    date_column = None if names.date == NO_COLUMN else names.date or ("date" if names.of_requests else None)
    rows = 0
    for record in table.records:
        rows += 1
        columns |= dict.fromkeys(record.cells.keys() - columns.keys())
        row: intake.Checked | InputError
        try:
            row = intake.checked(reader, record, names)
        except InputError as error:
            row = error
        date = str(as_text(record.cells.get(date_column)) or "").strip() if date_column else ""
        picked = use.train_only or reader.trains_only(record.cells)
        for question in questions:
            question.add(record, row, date, picked=picked)
    if rows:
        reader.check_columns(columns)
    if not task.is_form and fold(column := questions[0].cells.main_column(columns)) in task.clue_columns:
        raise InputError(
            f"The column {column!r} holds the labels, and the task also `reads` it. Name another."
        )

    for question in questions:
        question.drop_unknown(not_stored, skip=use.skip_unknown)
    if not any(question.read for question in questions):
        _check_options(task, columns)
        causes = [cause for question in questions for cause in question.causes(columns)]
        raise InputError(" ".join([f"None of the {rows} rows has a usable label.", *causes[:1]]))
    dates = _dates({date for question in questions for _, _, date in question.read if date})
    return [
        own.finish(rows, columns, use, dates, date_column, named=names.date is not None) for own in questions
    ]


def _check_options(task: Task, columns: Collection[str]) -> None:
    question = task.asked.get(None)
    lacks = isinstance(question, OptionQuestion) and question.shared_options is None
    if lacks and "options" not in (fold(str(column)) for column in columns):
        raise InputError(
            "The task has no `options`, and the rows bring none of their own. List them in the task file, or let "
            "`razbor init FILE --label-column COLUMN -o task.yaml` write a task from these labels."
        )


@dataclass
class _Answers:
    """What the rows say of one question."""

    cells: LabelCells
    former: FormerAnswer | None = None
    read: list[tuple[int, Fact, str]] = field(default_factory=list)
    """With the line and the date's cell."""
    unknown: defaultdict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    faults: list[str] = field(default_factory=list)
    blank: list[str] = field(default_factory=list)

    def add(self, record: Record, row: intake.Checked | InputError, date: str, *, picked: bool) -> None:
        try:
            given = self.cells.read(record, None if isinstance(row, InputError) else row.options)
            if given is None and record.error is None:
                self.blank.append("" if isinstance(row, InputError) else row.text)
                return
            if isinstance(row, InputError):
                raise row
            assert given is not None
        except InputError as error:
            self.faults.append(f"line {record.line}: {error}")
            return
        if (key := given.key or (self.former(given.written) if self.former else None)) is None:
            self.unknown[given.written].append(record.line)
            return
        # In razbor's own output an answer is the model's, or was written beside the model's.
        blind = not is_output(record.cells)
        fact = fact_about(row, key, "example" if picked else "history", blind=blind, chance=float(not picked))
        self.read.append((record.line, fact._replace(external_id=row.id), date))

    def drop_unknown(self, not_stored: NotStored, *, skip: bool) -> None:
        absent = not_stored(self.cells.answer, {fact.answer for _, fact, _ in self.read})
        for line, fact, _ in self.read:
            if fact.answer in absent:
                self.unknown[fact.answer].append(line)
        self.read = [own for own in self.read if own[1].answer not in absent]
        if self.unknown and not skip:
            listing = "".join(f"\n  {stranger}" for stranger in self._strangers[:_SHOWN])
            more = f"\n  and {len(self.unknown) - _SHOWN} more labels" if len(self.unknown) > _SHOWN else ""
            raise InputError(
                f"Some labels are no answer to {self.cells.title}, so nothing was imported:{listing}{more}\n"
                f"Correct them. {self.cells.answer.how_to_answer(None)} {_SKIPPING}"
            )

    @property
    def _strangers(self) -> list[str]:
        return [_stranger(given, lines) for given, lines in self.unknown.items()]

    def causes(self, columns: Collection[str]) -> list[str]:
        return self.faults + self._strangers + self._no_column(columns)

    def _no_column(self, columns: Collection[str]) -> list[str]:
        return [] if self.read or self.faults else self.cells.missing(columns)

    def finish(
        self,
        rows: int,
        columns: Collection[str],
        use: Use,
        dates: Mapping[str, datetime],
        date_column: str | None,
        *,
        named: bool,
    ) -> tuple[list[Fact], Imported]:
        dated = [fact._replace(dated=dates.get(date)) for _, fact, date in self.read]
        facts, notes = _each_request_once(dated), self._no_column(columns)
        question = self.cells.question
        checked = use.for_threshold and question.review.target and question.shared_options
        blank = [text for text in self.blank if text]
        if facts and checked and not (use.train_only or use.skip_unknown) and _blanks_tell(facts, blank):
            facts, notes = self._with_telling_blanks(facts, len(blank))
        elif facts and checked and not use.train_only:
            notes += _on_quota(facts)
        if 2 * sum(not self.cells.answer.is_enough(fact.answer) for fact in facts) > len(facts):
            notes.append(
                "Most labels name a branch, and the task asks for a deeper answer. If the file has a column for each "
                "level, list them as the task's `column`. If branches are enough, set `review.depth`."
            )
        has_dates = date_column is not None and (named or any(date for _, _, date in self.read))
        unread = (
            f"{date[:40]!r} on line {line}" for line, _, date in self.read if date and date not in dates
        )
        answers = {(fact.digest, str(fact.clues), fact.answer) for fact in facts}
        return facts, Imported(
            rows=rows,
            distinct=len({own[:2] for own in answers}),
            changed=0,
            disputed=sum(count > 1 for count in Counter(own[:2] for own in answers).values()),
            unlabelled=len(self.blank),
            skipped=len(self.faults) + sum(map(len, self.unknown.values())),
            faults=(self._strangers + self.faults)[:_SHOWN],
            date_column=date_column if has_dates else None,
            undated=sum(fact.dated is None for fact in dated) if has_dates else 0,
            undated_example=next(unread, None),
            notes=notes + self.cells.notes(),
        )

    def _with_telling_blanks(self, facts: list[Fact], blanks: int) -> tuple[list[Fact], list[str]]:
        """A form's other questions need not wait for this one's to be filled in."""
        found = f"{blanks:,} rows have no label, and they are unlike the labelled ones"
        why = "Without them the history would look easier than the flow. Label them, with `none` where no option fits."
        if self.cells.name is None and not self.cells.question.columns:
            raise InputError(f"{found}, so nothing was imported. {why} {_SKIPPING}")
        note = f"For {self.cells.title}, {found}, so its labels train and set no threshold. {why} {_SKIPPING}"
        return [fact._replace(source="example", chance=0) for fact in facts], [note]


def _blanks_tell(facts: Sequence[Fact], blank: Sequence[str]) -> bool:
    """Rows that were left blank at random do no harm. The ones that people found hard are those that matter."""
    share = len(blank) / (len(blank) + len(facts))
    if share < _TELLING_BLANKS:
        return False
    from razbor.deciding.promise.novelty import SAMPLE, novelty

    draw = random.Random(0)
    some, others = draw.sample(facts, min(len(facts), SAMPLE)), draw.sample(blank, min(len(blank), SAMPLE))
    found = novelty([fact.text for fact in some], [fact.answer for fact in some], others)
    return found.matters(_BLANKS_ALARM) and found.share * share >= _TELLING_BLANKS


def _on_quota(facts: Sequence[Fact]) -> list[str]:
    from razbor.deciding.promise.mix import has_quota

    note = (
        "The commonest options have equally many rows, as if each had a quota. A job with another mix of options "
        "will wait for answers of its own. To avoid that, import all of a period's requests."
    )
    return [note] if has_quota([fact.answer for fact in facts]) else []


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
        key = (
            (fact.digest, str(fact.clues))
            if fact.external_id is None
            else (fact.digest, fact.external_id, fact.answer)
        )
        times[key] += 1
        if times[key] <= (_REPEATS_WITH_NO_ID if fact.external_id is None else 1):
            kept.append(fact)
    return kept


def _stranger(given: str, lines: list[int]) -> str:
    more = f" and {len(lines) - _SHOWN} more" if len(lines) > _SHOWN else ""
    return f"unknown label {given[:80]!r} on line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:_SHOWN]))}{more}"
