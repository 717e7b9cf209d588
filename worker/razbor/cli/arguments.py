"""Arguments that several commands share, and what they stand for."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from razbor import Client, Job, Task
    from razbor.contracts.table import ColumnNames, Subject, Table

_TASK_SUFFIXES = (".yaml", ".yml", ".json")

InputFile = Annotated[Path, typer.Argument(help="csv, tsv, jsonl, json, xlsx or parquet.", metavar="FILE")]
TaskArgument = Annotated[str, typer.Argument(help="A task file, or a stored task's name.")]
# Lists, so that a second value can be refused and does not silently replace the first.
OneTask = Annotated[
    list[str] | None, typer.Option("--task", "-t", help="A task file, or a stored task's name.")
]
OneAnswer = Annotated[
    list[str] | None, typer.Option(help="Only the rows with this answer: KEY, or QUESTION=KEY in a form.")
]
Model = Annotated[str | None, typer.Option(help="A Hub id, id@revision, a folder or `none`, for this run.")]
OptionFlags = Annotated[
    list[str] | None, typer.Option("--option", help="An option's words; give it several times.")
]
QuestionFlag = Annotated[
    str | None, typer.Option(help="A question; with no options, one to answer yes or no.")
]
MinConfidence = Annotated[
    float | None, typer.Option(help="For this run: accept from this confidence up, unchecked.")
]
MaxError = Annotated[
    float | None, typer.Option(help="For this run: the error allowed among accepted rows, such as 0.05.")
]
IdColumn = Annotated[str | None, typer.Option(help="The column with the rows' ids.")]
TextColumn = Annotated[str | None, typer.Option(help="The column with the texts.")]
LabelColumn = Annotated[str | None, typer.Option(help="The column with the labels.")]
DateColumn = Annotated[
    str | None, typer.Option(help="The column with the labelled requests' dates, or `none`.")
]
Sheet = Annotated[str | None, typer.Option(help="The sheet to read, in a workbook with several.")]
JobName = Annotated[str, typer.Argument(help="The job's number, or its idempotency key.", metavar="JOB")]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="The results file; by default, JSON Lines on standard output."),
]
SkipUnknown = Annotated[
    bool, typer.Option("--skip-unknown", help="Leave out rows with an unknown or an empty label.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def _task_or_name(task: str) -> "Task | str":
    from razbor.client.definitions import task_from

    path = Path(task)
    return task_from(path) if path.suffix.lower() in _TASK_SUFFIXES or path.is_file() else task


def task_name(task: str) -> str:
    """For commands that only look at a task: a file stands for its name, and makes no new version."""
    given = _task_or_name(task)
    return given if isinstance(given, str) else given.name


def once(flag: str, values: list[str] | None, advice: str = "") -> str | None:
    if values and len(values) > 1:
        raise typer.BadParameter(f"give one {flag}. {advice}")
    return values[0] if values else None


def task_filter(tasks: list[str] | None) -> str | None:
    task = once("--task", tasks)
    return task and task_name(task)


def given_task(
    tasks: list[str] | None, options: list[str] | None = None, question: str | None = None
) -> "Task | str":
    """Read before anything is started, so that a mistake shows at once."""
    from razbor.client.definitions import task_from

    task = once(
        "--task",
        tasks,
        "To ask several questions of each row, list them under `questions:` in one task file.",
    )
    if (task is None) == (not options and question is None):
        raise typer.BadParameter("give either --task, or --option (twice or more) or --question.")
    if task is not None:
        return _task_or_name(task)
    return task_from(
        {"type": "choice" if options else "boolean", "options": options or None, "question": question}
    )


def table(
    usual: "ColumnNames | Subject",
    file: Path,
    id_column: str | None,
    text_column: str | None,
    sheet: str | None = None,
    label_column: str | None = None,
    date_column: str | None = None,
    *,
    labelled: bool = False,
) -> "Table":
    from dataclasses import replace

    from razbor.contracts.table import ColumnNames
    from razbor.files.reading import read_table

    names = replace(
        ColumnNames.of(usual), id=id_column, text=text_column, label=label_column, date=date_column
    )
    return read_table(file, names, sheet=sheet, labelled=labelled)


def job_named(client: "Client", name: str) -> "Job":
    """Digits are a job's number or, if there is no such job, a key."""
    from razbor.contracts.errors import NotFoundError

    if not name.isdecimal():
        return client.job(name)
    try:
        return client.job(int(name))
    except NotFoundError as no_number:
        try:
            return client.job(name)
        except NotFoundError:
            raise no_number from None
