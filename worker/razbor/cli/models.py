"""train, compare, pull."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from razbor.cli import arguments as arg
from razbor.cli.terminal import activity, percent, progress, say, show

if TYPE_CHECKING:
    from razbor import Task
    from razbor.contracts.table import Table
    from razbor.store.labels import Label, NewLabel
    from razbor.training.labelled import Labelled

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
    base: Annotated[str, typer.Option(help="An encoder, a Ru-Jev checkpoint or a T5: a Hub id or a folder.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The new checkpoint's folder.")],
    files: Files = None,
    task: Annotated[
        list[str] | None,
        typer.Option(
            "--task", "-t", help="A task file or a stored task's name; for a mixture, one for each file."
        ),
    ] = None,
    option: arg.Options = None,
    question: arg.Question = None,
    wordings: WordingsFile = None,
    wording: WordingNames = None,
    epochs: Annotated[
        int | None, typer.Option(help="Passes over the rows; the best is kept. [default: 4]")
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
    """Fine-tune a checkpoint in Ru-Jev's format. After a kill, the same command resumes."""
    import shlex

    from razbor.contracts.settings import Settings
    from razbor.contracts.training import Recipe
    from razbor.contracts.validation import parse
    from razbor.training.watcher import Watcher

    given = [arg.given_task(one, option, question) for one in task or ()] or [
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
    tables = [arg.table(file, None, text_column, sheet, label_column, labelled=True) for file in files or ()]
    tasks = _read(_defined(given, wordings), tables, wording or [], skip_unknown=skip_unknown)

    from razbor.training.train import train as fine_tune

    best = fine_tune(tasks, base, output, recipe, settings, Watcher(say, progress))
    say(
        f"Saved epoch {best.number} to {output}: validation accuracy {percent(best.accuracy)}, "
        f"temperature {best.temperature:.2f}."
    )
    say(
        f"Use it with --model {shlex.quote(str(output.absolute()))}, or as `model` in the task file. `razbor learn` "
        "may be given the same rows: only those that the checkpoint has not seen will set its threshold."
    )


@app.command()
def compare(
    files: Files = None,
    task: arg.TaskOption = None,
    option: arg.Options = None,
    question: arg.Question = None,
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
    from razbor.contracts.settings import Settings
    from razbor.training.compare import compare as judge
    from razbor.training.watcher import Watcher

    given, settings = arg.given_task(task, option, question), Settings.load()
    tables = [arg.table(file, None, text_column, sheet, label_column, labelled=True) for file in files or ()]
    (defined,) = _defined([given], wordings)
    (labelled,) = _read([defined], tables, wording or [], skip_unknown=skip_unknown)
    comparison = judge(
        labelled, model or [defined.model or settings.model], rows, settings, Watcher(say, progress)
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

    from razbor.contracts.model import NO_EMBEDDER
    from razbor.contracts.settings import Settings
    from razbor.scoring.families import FAMILIES
    from razbor.scoring.locate import PULLED_EMBEDDER
    from razbor.scoring.pull import pull as copy

    folder, embedder = folder.absolute(), Settings.load().embedder
    with activity(f"Pulling {model}..."):
        listing = copy(model, folder)
    if embedder != NO_EMBEDDER:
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


def _defined(given: "list[Task | str]", wordings: Path | None) -> "list[Task]":
    """Only a stored task's name needs the database."""
    from razbor import Client, Task
    from razbor.contracts.validation import parse
    from razbor.files.task_file import read_task_file

    tasks = []
    for task in given:
        if isinstance(task, str):
            with Client(own_workers=False) as client:
                stored = client.task(task)
            task = stored.task.model_copy(update={"model": stored.model})
        if wordings is not None:
            listed = {"wordings": task.wordings | read_task_file(wordings)}
            task = parse(
                Task, task.model_dump() | listed, f"Task {task.name!r} with the wordings in {wordings}"
            )
        tasks.append(task)
    return tasks


def _read(
    tasks: "list[Task]", tables: "list[Table]", wanted: list[str], *, skip_unknown: bool
) -> "list[Labelled]":
    """A task that is given for several files is one task."""
    from itertools import cycle

    from razbor import Client
    from razbor.pipeline import labelled

    by_name = {task.name: task for task in tasks}
    if clashing := [task.name for task in tasks if task != by_name[task.name]]:
        raise typer.BadParameter(f"two different tasks are named {clashing[0]!r}. Rename one.")
    labelled.check_wordings(tasks, wanted)
    read = []
    for task in by_name.values():
        found: Sequence[Label | NewLabel]
        if tables:
            own = [table for table, owner in zip(tables, cycle(tasks)) if owner == task]
            found, accounts = labelled.file_labels(task, own, skip_unknown=skip_unknown)
            for account in accounts:
                if account.skipped:
                    say(f"{task.name}: {account.skipped:,} rows are skipped: {'; '.join(account.faults)}")
        else:
            with Client(own_workers=False) as client:
                found = labelled.stored_labels(client.session.database, task.name)
        read.append(labelled.labelled(task, found, wanted))
        if unusable := len(found) - len(read[-1].examples):
            say(f"{task.name}: {unusable:,} rows are left out, since their answer is none of the options.")
    return read
