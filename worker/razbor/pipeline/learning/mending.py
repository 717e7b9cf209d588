"""Storing mends, and reading them from an edited file of doubts."""

from collections.abc import Sequence
from uuid import UUID

from rapidfuzz import fuzz
from rapidfuzz.utils import default_process
from sqlalchemy import Connection

from razbor.contracts.errors import InputError
from razbor.contracts.labels import Imported
from razbor.contracts.table import Record, Table, fold
from razbor.contracts.validation import as_text
from razbor.files.doubts_file import REF
from razbor.files.formulas import unguard
from razbor.kinds import intake
from razbor.kinds.options.answers import choice_of
from razbor.labels.facts import Fact
from razbor.labels.fairness import Label
from razbor.labels.imports import is_confirmed, is_mend, mend_of
from razbor.pipeline.learning.doubt_lines import Ref, title_of
from razbor.pipeline.learning.former_answers import FormerAnswer, former_answer
from razbor.pipeline.learning.history import Use
from razbor.pipeline.learning.task_labels import labels_for
from razbor.store.catalog import tasks
from razbor.store.catalog.tasks import Learner, Version
from razbor.store.database import Database
from razbor.store.learning import fits, labels

_SHOWN = 10
_COMPARED, _SAME_TEXT = 300, 80
_NO_MARK = ("", "0", "false", "ложь", "no", "нет")


def store(connection: Connection, version: Version, facts: Sequence[Fact], *, changed: bool) -> None:
    """Add facts and, if they have `changed` any label, ask for a fit: the labels may not have grown."""
    if facts:
        labels.add(connection, version.task_id, facts)
        labels.note_changes(connection, version.task_id, len(facts))
    if changed:
        live = tasks.published(connection, version.task.name) or version
        for version_id in sorted({version.id, live.id}):
            fits.want(connection, version_id)


def notes(mended: int, outdated: int) -> list[str]:
    found = {
        f"Mended: {mended:,}. The new answers train, and the threshold is still tested on the first ones too. "
        "Once every row of a history has been checked, import it with --relabelled.": mended,
        f"Left as they are: {outdated:,}, whose answer in this file has been changed since. To go back to it, "
        "use `razbor correct`.": outdated,
    }
    return [note for note, count in found.items() if count]


def import_doubts(database: Database, version: Version, table: Table, use: Use) -> list[Imported]:
    """An account for each question. The file adds no text, and so can never become a sample."""
    if use.relabelled:
        raise InputError(
            "A file of doubts holds only labels that the model disputes, so it cannot be --relabelled. "
            "Import it without that flag."
        )
    records = list(table.records)
    with database.transaction() as connection:
        edits = {
            own.question_id: _Edits(
                own, labels_for(connection, version, own), former_answer(connection, version, own)
            )
            for own in version.learners
        }
        first = next(iter(edits.values()))
        for record in records:
            cells = {fold(str(name)): cell for name, cell in record.cells.items()}
            if (ref := Ref.read(cells.get(fold(REF)))) is None:
                first.skip(record, record.error or f"its {REF} is missing or has been changed")
            elif ref.question_id not in edits:
                raise InputError(
                    f"Line {record.line} is about a label of another task than {version.task.name!r}, or of a "
                    "question that it no longer has, so nothing was imported. Check --task."
                )
            else:
                edits[ref.question_id].add(record, ref, cells)
        for own in edits.values():
            own.check(skip_unknown=use.skip_unknown)
        facts = [fact for own in edits.values() for fact in own.facts.values()]
        store(connection, version, facts, changed=bool(facts))
    return [own.account(len(records)) for own in edits.values()]


def _is_about(label: Label, cell: object) -> bool:
    """Saving may cut a text, or spoil a few of its characters."""
    written = str(as_text(cell) or "")[:_COMPARED]
    return (
        not default_process(written)
        or fuzz.ratio(written, label.text[:_COMPARED], processor=default_process) >= _SAME_TEXT
    )


class _Edits:
    """What the lines say of one question."""

    def __init__(self, learner: Learner, found: Sequence[Label], former: FormerAnswer) -> None:
        self._former = former
        self._learner, self._answer = learner, choice_of(learner.question)
        self._labels = {label.key: label for label in found}
        self.facts: dict[UUID, Fact] = {}
        self._named: set[UUID] = set()
        self._faults: list[str] = []
        self._unknown: list[str] = []
        self._blank = self._outdated = 0

    def skip(self, record: Record, cause: str) -> None:
        self._faults.append(f"line {record.line}: {cause}")

    def add(self, record: Record, ref: Ref, cells: dict[str, object]) -> None:
        if "label" not in cells:
            raise InputError(f"Line {record.line} has no column 'label'. A file of doubts is mended there.")
        if (label := self._labels.get(ref.key)) is None:
            self.skip(record, "its label is gone: it was erased, or the task has changed since")
            return
        if not _is_about(label, cells.get("text")):
            raise InputError(
                f"The text on line {record.line} is not that of its {REF}, so nothing was imported. The file was "
                "probably sorted without that column. Undo the sorting, or write the doubts again."
            )
        self._named.add(label.key)
        if (given := intake.as_label(cells["label"])) is None:
            self._blank += 1
            return
        typed, as_written = unguard(str(given)), ref.showed(title_of(self._answer, label.answer))
        key = label.answer if ref.showed(typed) else self._answer.parse(typed, None) or self._former(typed)
        if key is None:
            self._unknown.append(f"unknown label {typed[:80]!r} on line {record.line}")
        elif key == label.answer:
            kept = str(intake.as_label(cells.get("keep")) or "").casefold() not in _NO_MARK
            again = is_confirmed(label) and label.fact.version_id == self._learner.version_id
            if kept and as_written and not again:
                self._mend(label, key)
        elif not as_written and any(is_mend(fact) and fact.answer == key for fact in label.requests):
            self._outdated += 1
        else:
            self._mend(label, key)

    def _mend(self, label: Label, key: str) -> None:
        self.facts[label.key] = mend_of(label.fact._replace(version_id=self._learner.version_id), key)

    def check(self, *, skip_unknown: bool) -> None:
        if self._unknown and not skip_unknown:
            listing = "".join(f"\n  {own}" for own in self._unknown[:_SHOWN])
            raise InputError(
                f"{len(self._unknown):,} of the edited labels are no answer, so nothing was imported:{listing}\n"
                f"Correct them. {self._answer.how_to_answer(None)}"
            )

    def account(self, rows: int) -> Imported:
        mended = sum(fact.answer != self._labels[key].answer for key, fact in self.facts.items())
        return Imported(
            rows=rows,
            distinct=len(self._named),
            changed=len(self.facts),
            mended=mended,
            disputed=0,
            unlabelled=self._blank,
            skipped=len(self._faults) + len(self._unknown),
            faults=(self._unknown + self._faults)[:_SHOWN],
            notes=notes(mended, self._outdated),
        )
