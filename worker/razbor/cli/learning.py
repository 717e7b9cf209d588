"""learn, calibration."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from razbor.cli import arguments as arg
from razbor.cli.terminal import activity, percent, say, show_table
from razbor.cli.versions import Run, run_of

if TYPE_CHECKING:
    from razbor import Client
    from razbor.contracts.labels import Imported
    from razbor.contracts.table import Table
    from razbor.contracts.task import TaskVersion

app = typer.Typer()
calibration = typer.Typer(
    help="List, refit, roll back, import and export a task's calibrations.", no_args_is_help=True
)
app.add_typer(calibration, name="calibration")


@app.command()
def learn(
    file: arg.InputFile,
    task: arg.OneTask,
    train_only: Annotated[
        bool,
        typer.Option("--train-only", help="The rows were picked by hand: they train, and set no threshold."),
    ] = False,
    skip_unknown: arg.SkipUnknown = False,
    relabelled: Annotated[
        bool, typer.Option("--relabelled", help="Every row was checked again, against today's options.")
    ] = False,
    model: arg.Model = None,
    max_error: arg.MaxError = None,
    id_column: arg.IdColumn = None,
    text_column: arg.TextColumn = None,
    label_column: arg.LabelColumn = None,
    date_column: arg.DateColumn = None,
    sheet: arg.Sheet = None,
) -> None:
    """Import labelled rows and fit a calibration."""
    from razbor import Client

    given = arg.given_task(task)
    with Client(own_workers=True) as client:
        usual = client.definitions.column_names(given)
        rows = arg.table(usual, file, id_column, text_column, sheet, label_column, date_column, labelled=True)
        run = run_of(client, given, model, max_error=max_error)
        learn_from(run, rows, train_only=train_only, skip_unknown=skip_unknown, relabelled=relabelled)
        run.publish()
        if advice := client.report(run.version).task.advice:
            say(advice)


def learn_from(run: Run, rows: "Table", **use: bool) -> None:
    client = run.client
    imported = client.learn(run.version, rows, wait=False, **use)
    tell_labels(imported.questions or {"": imported}, train_only=use.get("train_only", False))
    if not client.is_stored(run.name):
        # Its labels must be found under its name, even if the fit fails.
        run.publish()
    catch_up(client, run.version)
    _tell_fit(client, run.version)


def tell_labels(
    questions: Mapping[str, "Imported"], *, train_only: bool = False, stored: bool = True
) -> None:
    for name, own in questions.items():
        _tell_question(f"Labels of {name}" if name else "Labels", own, train_only=train_only, stored=stored)
    imported = max(questions.values(), key=lambda own: own.distinct)
    if imported.date_column is not None:
        undated = f"; {imported.undated:,} rows have none that can be read" if imported.undated else ""
        undated += f", such as {imported.undated_example}" if imported.undated_example else ""
        say(f"Dates are from the column {imported.date_column!r}{undated}.")


def _tell_question(title: str, imported: "Imported", *, train_only: bool, stored: bool) -> None:
    from razbor.contracts.language import Translator
    from razbor.pipeline.status.advice import on_unfair

    notes = {
        "new or changed": imported.changed if stored else None,
        "with several answers (the commonest is kept)": imported.disputed or None,
        "with no label": imported.unlabelled or None,
        "rows skipped": imported.skipped or None,
    }
    counted = "".join(f", {count:,} {what}" for what, count in notes.items() if count is not None)
    say(f"{title}: {imported.distinct:,} distinct texts{counted}.")
    for fault in imported.faults:
        say(f"  skipped: {fault}")
    for note in imported.notes:
        say(f"  {note}")
    if imported.unfair and not train_only:
        say(f"These train, and set no threshold: {on_unfair(Translator('en'), imported.unfair)}.")
        if "other options" in imported.unfair:
            say("If every row was checked against today's options, import the file with --relabelled.")


def _tell_fit(client: "Client", task: "TaskVersion | str") -> None:
    report = client.report(task)
    for own in (report.questions or {"": report}).values():
        if (fitted := own.calibration) is not None and (quality := fitted.quality) is not None:
            of = f" of {fitted.question}" if fitted.question else ""
            error = (
                ""
                if quality.accepted_error is None
                else f" with an error of {percent(quality.accepted_error)}"
            )
            say(
                f"Calibration {fitted.number}{of} ({fitted.method}), out of fold: "
                f"accuracy {percent(quality.accuracy)}, accepts {percent(quality.accepted)}{error}."
            )


def catch_up(client: "Client", task: "TaskVersion | str") -> None:
    """Also for reviews that were answered while no worker ran."""
    client.catch_up(task, while_fitting=activity("Fitting a calibration..."))


@calibration.command("list")
def list_calibrations(task: arg.TaskArgument) -> None:
    """Show the calibrations of the task's published version."""
    from razbor import Client

    with Client(own_workers=False) as client:
        found = client.calibrations(arg.task_name(task))
    show_table(
        ("number", "fitted", "method", "labels", "fair", "threshold", "accuracy", "accepts", ""),
        [
            (
                f"{own.number} {own.question}" if own.question else own.number,
                f"{own.created_at.astimezone():%Y-%m-%d %H:%M}",
                own.method,
                own.labels,
                own.fair_labels,
                None if own.threshold is None else f"{own.threshold:.3f}",
                percent(own.quality.accuracy if own.quality else None),
                percent(own.quality.accepted if own.quality else None),
                "in use" if own.active else own.fault or "",
            )
            for own in found
        ],
    )


@calibration.command()
def refit(task: arg.TaskArgument) -> None:
    """Fit a new calibration from the task's labels now."""
    from razbor import Client

    name = arg.task_name(task)
    with Client(own_workers=True) as client:
        client.refit(name, while_fitting=activity("Fitting a calibration..."))
        _tell_fit(client, name)
        if advice := client.report(name).task.advice:
            say(advice)


@calibration.command()
def rollback(task: arg.TaskArgument, number: Annotated[int, typer.Argument(min=1, max=2**31 - 1)]) -> None:
    """Go back to an earlier calibration, until enough new labels call for the next fit."""
    from razbor import Client

    with Client(own_workers=False) as client:
        client.roll_back(arg.task_name(task), number)
    say(f"Calibration {number} is in use.")


@calibration.command("import")
def import_calibration(task: arg.TaskArgument, file: Path, model: arg.Model = None) -> None:
    """Take the temperature and biases of a Ru-Jev calibration.json."""
    from razbor import Client
    from razbor.files.task_file import read_task_file

    given, content = arg.given_task([task]), read_task_file(file)
    with Client(own_workers=False) as client:
        run = run_of(client, given, model)
        client.import_calibration(run.version, content)
        run.publish()
    say("Imported. The file holds no evidence for a threshold, so it suits min_confidence and budget.")


@calibration.command("export")
def export_calibration(task: arg.TaskArgument) -> None:
    """Print the task's temperature and biases as a Ru-Jev calibration.json."""
    import json

    from razbor import Client

    with Client(own_workers=False) as client:
        print(json.dumps(client.export_calibration(arg.task_name(task)), ensure_ascii=False, indent=2))
