"""init."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from razbor.cli import arguments as arg
from razbor.cli.terminal import say, show, show_table

if TYPE_CHECKING:
    from razbor.pipeline.drafting.draft import Draft
    from razbor.pipeline.drafting.survey import Export

app = typer.Typer()

_EXAMPLE_CHARACTERS = 30


@app.command()
def init(
    file: arg.InputFile,
    label_column: Annotated[
        list[str] | None, typer.Option(help="A column with labels; give it once for each.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The task file; by default, standard output.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="The task's name; by default, made from the file's.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="A cross-encoder: a Hub id or a folder. By default, `none`.")
    ] = None,
    embedder: Annotated[str | None, typer.Option(help="A Hub id, a folder or `none`.")] = None,
    max_error: Annotated[
        float | None, typer.Option(help="The error allowed among accepted rows; by default, 0.05.")
    ] = None,
    text_column: arg.TextColumn = None,
    sheet: arg.Sheet = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the task file if it is there.")] = False,
) -> None:
    """Write a task from a file of past requests. With no --label-column, list the likely ones."""
    from razbor.pipeline.drafting.draft import Wishes, draft
    from razbor.pipeline.drafting.saving import save
    from razbor.pipeline.drafting.survey import Export
    from razbor.pipeline.drafting.task_text import task_text

    if output is not None and output.suffix.lower() not in (".yaml", ".yml"):
        raise typer.BadParameter("a task file's name ends in .yaml, such as task.yaml.")
    export = Export.of(arg.table("form", file, None, text_column, sheet, labelled=True))
    of_sheet = _flags(sheet=sheet)
    if not label_column:
        given = _flags(
            text_column=text_column, name=name, model=model, embedder=embedder, max_error=max_error
        )
        _list_columns(export, file, [*of_sheet, *given, "-o", str(output or "task.yaml")])
        return
    wishes = Wishes(name, _located(model), _located(embedder), max_error, text_column and export.names.text)
    drafted = draft(export, label_column, file.stem, wishes)
    if output is None:
        print(task_text(drafted, file.name, {}), end="")
        _tell(drafted)
        return
    written = save(drafted, file, output, replace=force)
    _tell(drafted)
    say(f"Wrote {' and '.join(map(str, written))}. To see how much it would decide alone, run:")
    say(f"  {shlex.join(['razbor', 'estimate', str(file), '--task', str(output), *of_sheet])}")


def _located(model: str | None) -> str | None:
    """The task file may be read from another folder."""
    from razbor.contracts.model import NONE_NAME

    return str(Path(model).absolute()) if model and model != NONE_NAME and Path(model).is_dir() else model


def _flags(**given: object) -> list[str]:
    named = {f"--{name.replace('_', '-')}": str(own) for name, own in given.items() if own is not None}
    return [word for pair in named.items() for word in pair]


def _list_columns(export: "Export", file: Path, flags: list[str]) -> None:
    from razbor.contracts.errors import InputError
    from razbor.files.columns import listed
    from razbor.pipeline.drafting.survey import category_columns

    if not (found := category_columns(export)):
        raise InputError(
            f"No column of {file} looks like labels, since none has values that repeat. The columns are: "
            f"{listed(export.columns)}. If one does hold them, name it with --label-column."
        )
    show(f"The texts are in {export.names.text!r}. These columns may hold labels:\n")
    show_table(
        ("column", "values", "filled", "commonest"),
        [
            (
                " ".join(own.column.split()),
                f"{own.values:,}",
                f"{own.filled:.0%}",
                "; ".join(" ".join(value.split())[:_EXAMPLE_CHARACTERS] for value in own.commonest),
            )
            for own in found
        ],
    )
    likely = [own for own in found if own.named_like_labels] or found[:1]
    labels = [word for own in likely for word in ("--label-column", " ".join(own.column.split()))]
    show("\nName those that razbor should fill in, for example:")
    show(f"  {shlex.join(['razbor', 'init', str(file), *labels, *flags])}")


def _tell(drafted: "Draft") -> None:
    say(f"Task {drafted.task.name}, from {drafted.rows:,} rows:")
    for own in drafted.questions:
        leaves = len(own.tree.rows) - len(own.tree.inner)
        what = "yes or no" if own.yes_no else f"{leaves:,} options"
        say(f"  {own.name}: {what}" + f", in a tree of {' > '.join(own.columns)}" * (len(own.columns) > 1))
    for found in drafted.findings:
        say(f"- {found}")
    for evidence in drafted.evidence:
        say(f"- {evidence}")
    if drafted.evidence:
        say("  Such a column can go under `reads`, but only if it is known when a request arrives.")
