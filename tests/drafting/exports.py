"""Histories as exports have them, and what the import makes of them under their own draft."""

import csv

from razbor.client.definitions import table_from, task_from
from razbor.contracts.table import ColumnNames
from razbor.files.reading import read_table
from razbor.pipeline.drafting.draft import Wishes, draft
from razbor.pipeline.drafting.saving import save
from razbor.pipeline.drafting.survey import Export
from razbor.pipeline.learning.history import Use, read_labels

THEMES = [
    ("ЖКХ", "Отопление"),
    ("ЖКХ", "Лифты"),
    ("ЖКХ", "Крыши"),
    ("Дороги", "Ямы"),
    ("Дороги", "Разметка"),
    ("Дороги", "Светофоры"),
]


def write(path, header, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


class Drafted:
    """Goes through the files, as a user does."""

    def __init__(self, folder, header, rows, labels=None):
        numbered = [(f"обращение {number}", *row) for number, row in enumerate(rows)]
        source = write(folder / "history.csv", ["text", *header], numbered)
        export = Export.of(read_table(source, ColumnNames(subject="form"), labelled=True))
        self.draft = draft(export, labels or header, "history", Wishes())
        self.files = save(self.draft, source, folder / "task.yaml", replace=True)
        self.text = self.files[0].read_text(encoding="utf-8")
        self.task = task_from(self.files[0])
        assert self.task.definition() == self.draft.task.definition()
        self.read = read_labels(self.task, table_from(source, self.task.column_names, labelled=True), Use())
        self.findings = "\n".join(self.draft.findings)

    @property
    def paths(self):
        """Of each row's label for the first question, in words; None where it has none."""
        tree, (facts, account) = next(iter(self.task.asked.values())).tree, self.read[0]
        found = {fact.text: tuple(tree.words[key] for key in tree.path(fact.answer)) for fact in facts}
        return [found.get(f"обращение {number}") for number in range(account.rows)]
