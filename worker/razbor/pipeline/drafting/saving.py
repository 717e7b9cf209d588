"""Writing a draft's files."""

import re
from pathlib import Path

from razbor.contracts.errors import InputError
from razbor.files.blame import about_file
from razbor.files.options_table import options_csv
from razbor.files.writing import complete_or_absent
from razbor.pipeline.drafting.draft import Draft
from razbor.pipeline.drafting.task_text import task_text

MOST_INLINE_OPTIONS = 300
_UNSAFE_IN_NAMES = re.compile(r"\W+")


def save(draft: Draft, source: Path, path: Path, *, replace: bool) -> list[Path]:
    """The task file, then a table for each question with too many options to read there."""
    tables: dict[str, str] = {}
    files = {}
    for number, own in enumerate(draft.questions, 1):
        if len(own.options) > MOST_INLINE_OPTIONS:
            of = f"{number}-{_UNSAFE_IN_NAMES.sub('-', own.name)[:40]}" if draft.task.is_form else "options"
            tables[own.name] = f"{path.stem}-{of}.csv"
            files[path.with_name(tables[own.name])] = options_csv(own.options)
    files[path] = task_text(draft, source.name, tables)
    for target in files:
        with about_file(str(target)):
            if target.exists() and target.samefile(source):
                raise InputError("It would replace the history. Give the task file another name.")
            if target.exists() and not replace:
                raise InputError(
                    "This file is there already. Choose another name, or replace it with --force."
                )
    for target, text in files.items():
        with about_file(str(target)), complete_or_absent(target) as written:
            written.write_bytes(text.encode())
    return list(reversed(files))
