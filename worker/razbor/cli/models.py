"""train, compare, pull."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from razbor.cli import arguments as arg
from razbor.cli.terminal import activity, percent, progress, say, show

if TYPE_CHECKING:
    from razbor import Task
    from razbor.contracts.settings import Settings
    from razbor.contracts.table import Table

app = typer.Typer()

Files = Annotated[
    list[Path] | None,
    typer.Argument(help="Labelled rows. With none, the task's stored labels.", metavar="[FILE]..."),
]
WordingsFile = Annotated[
    Path | None, typer.Option("--wordings", help="A file of further wordings: name, then key, then words.")
]
WordingNames = Annotated[
    list[str] | None,
    typer.Option(
        "--wording",
        help="Beside the task's own words, use only the wordings named so: listed ones, or `keys`, "
        "`transliterated` or `clipped`. Give it several times.",
    ),
]


@app.command()
def train(
    output: Annotated[Path, typer.Option("--output", "-o", help="The new checkpoint's folder.")],
    files: Files = None,
    base: Annotated[
        str | None,
        typer.Option(
            help="An encoder, a Ru-Jev checkpoint or a T5: a Hub id or a folder. "
            "For a match task: a name encoder, by default its own, or `new`."
        ),
    ] = None,
    task: Annotated[
        list[str] | None,
        typer.Option(
            "--task", "-t", help="A task file or a stored task's name; for a mixture, one for each file."
        ),
    ] = None,
    option: arg.OptionFlags = None,
    question: arg.QuestionFlag = None,
    wordings: WordingsFile = None,
    wording: WordingNames = None,
    epochs: Annotated[
        int | None, typer.Option(help="Passes over the rows; the best is kept. [default: 5]")
    ] = None,
    learning_rate: Annotated[float | None, typer.Option(help="By default, to suit the base.")] = None,
    batch_rows: Annotated[int | None, typer.Option(help="Rows in one step. [default: 16]")] = None,
    rivals: Annotated[
        int | None, typer.Option(help="Wrong options that a row meets in a step. [default: 3]")
    ] = None,
    keep_back: Annotated[
        int | None, typer.Option(help="Rows left unseen, for the threshold. [default: a fifth, up to 1,000]")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="[default: 42]")] = None,
    skip_unknown: arg.SkipUnknown = False,
    text_column: arg.TextColumn = None,
    label_column: arg.LabelColumn = None,
    sheet: arg.Sheet = None,
) -> None:
    """Train a checkpoint in Ru-Jev's format, or a match task's encoder. After a kill, the same command resumes."""
    import shlex

    from razbor.client import models
    from razbor.contracts.settings import Settings
    from razbor.contracts.training import Recipe
    from razbor.contracts.validation import parse
    from razbor.training.watcher import Watcher

    given = [arg.given_task([one], option, question) for one in task or ()] or [
        arg.given_task(None, option, question)
    ]
    if files and len(given) not in (1, len(files)):
        raise typer.BadParameter("give one --task for all the files, or one for each, in their order.")
    choices = {"epochs": epochs, "learning_rate": learning_rate, "batch_rows": batch_rows, "rivals": rivals}
    choices |= {"keep_back": keep_back, "seed": seed}
    recipe = parse(
        Recipe, {name: value for name, value in choices.items() if value is not None}, "The recipe"
    )
    settings = Settings.load()
    tasks = [_defined(one, wordings, settings) for one in given]
    tables = [_table(tasks[0], file, text_column, sheet, label_column) for file in files or ()]
    trained = models.train(
        [*tasks] if wordings else [*given],
        *tables,
        output=output,
        base=base,
        recipe=recipe,
        wordings=wording or (),
        skip_unknown=skip_unknown,
        settings=settings,
        watcher=Watcher(say, progress),
    )
    if trained.temperature is not None:
        say(
            f"Saved epoch {trained.epoch} to {output}: validation accuracy {percent(trained.quality)}, "
            f"temperature {trained.temperature:.2f}."
        )
    else:
        say(
            f"Saved to {output}"
            + ("." if trained.epoch else " the base as it was, since training did no better.")
        )
    say(
        f"Use it with --model {shlex.quote(str(output.absolute()))}, or as `model` in the task file. `razbor learn` "
        "may be given the same rows: only those that the checkpoint has not seen will set its threshold."
    )


@app.command()
def compare(
    files: Files = None,
    task: arg.OneTask = None,
    option: arg.OptionFlags = None,
    question: arg.QuestionFlag = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            help="Give it several times; the others are tested against the first. By default, the task's."
        ),
    ] = None,
    wordings: WordingsFile = None,
    wording: WordingNames = None,
    rows: Annotated[
        int | None, typer.Option(min=1, help="Use a fixed random sample of so many rows.")
    ] = None,
    as_json: arg.AsJson = False,
    skip_unknown: arg.SkipUnknown = False,
    text_column: arg.TextColumn = None,
    label_column: arg.LabelColumn = None,
    sheet: arg.Sheet = None,
) -> None:
    """Judge models and wordings on the same labelled rows."""
    from razbor.cli.comparison import show_comparison
    from razbor.client import models
    from razbor.contracts.settings import Settings
    from razbor.training.watcher import Watcher

    given, settings = arg.given_task(task, option, question), Settings.load()
    defined = _defined(given, wordings, settings)
    comparison = models.compare(
        defined,
        *(_table(defined, file, text_column, sheet, label_column) for file in files or ()),
        models=model or (),
        wordings=wording or (),
        rows=rows,
        skip_unknown=skip_unknown,
        settings=settings,
        watcher=Watcher(say, progress),
    )
    if as_json:
        print(comparison.model_dump_json(indent=2))
    else:
        show_comparison(comparison)


@app.command()
def pull(
    model: Annotated[str, typer.Argument(help="A Hub id, id@revision or a folder.")],
    folder: Annotated[Path, typer.Argument(help="A new folder; the embedder goes inside it.", metavar="DIR")],
) -> None:
    """Gather a model and the embedder in one folder, to carry into a closed network."""
    import shlex

    from razbor.contracts.model import NONE_NAME
    from razbor.contracts.settings import Settings
    from razbor.scoring.checkpoints.families import FAMILIES
    from razbor.scoring.checkpoints.locate import PULLED_EMBEDDER
    from razbor.scoring.checkpoints.pull import pull as copy

    folder, embedder = folder.absolute(), Settings.load().embedder
    with activity(f"Pulling {model}..."):
        listing = copy(model, folder)
    if embedder != NONE_NAME:
        with activity(f"Pulling the embedder, {embedder}..."):
            copy(embedder, folder / PULLED_EMBEDDER)
        embedder = str(folder / PULLED_EMBEDDER)
    scores = any(fits(listing) for fits in FAMILIES.values())
    if not scores:
        say(f"{model} has no head to score with. It can be the --base of `razbor train`.")
    say(f"Carry {folder} across. There, with its new path, set:")
    if scores:
        show(f"export RAZBOR_MODEL={shlex.quote(str(folder))}")
    show(f"export RAZBOR_EMBEDDER={shlex.quote(embedder)}")
    say("That machine also needs the Postgres and Redis programs, or the URLs of running servers.")


def _defined(given: "Task | str", wordings: Path | None, settings: "Settings") -> "Task":
    from razbor.client.models import definition
    from razbor.files.task_file import read_task_file

    task = definition(given, settings)
    if wordings is None:
        return task
    return task.changed(wordings=dict(task).get("wordings", {}) | read_task_file(wordings))


def _table(task: "Task", file: Path, text: str | None, sheet: str | None, label: str | None) -> "Table":
    return arg.table(task.column_names, file, None, text, sheet, label, labelled=True)
