"""Training and comparing models, in this process. Only a stored task, or stored labels, need the database."""

from collections.abc import Callable, Sequence
from functools import partial
from os import PathLike
from pathlib import Path

from razbor.client.definitions import RowsLike, TaskLike
from razbor.client.sources import Sources, open_sources
from razbor.contracts.comparison import Comparison
from razbor.contracts.errors import InputError
from razbor.contracts.model import NAME_ENCODER
from razbor.contracts.settings import Settings
from razbor.contracts.task import Task
from razbor.contracts.training import Recipe, Trained
from razbor.training.watcher import SILENT, Watcher


def train(
    task: TaskLike | list[TaskLike],
    *labels: RowsLike,
    output: str | PathLike[str],
    base: str | None = None,
    recipe: Recipe | None = None,
    wordings: Sequence[str] = (),
    skip_unknown: bool = False,
    settings: Settings | None = None,
    watcher: Watcher = SILENT,
) -> Trained:
    """Train a checkpoint on the labelled rows or, with none, on the stored labels. Called again, it resumes.

    For a mixture, give a list of tasks, and one set of rows for each.
    """
    settings, recipe = settings or Settings.load(), recipe or Recipe()
    with open_sources(settings, watcher, skip_unknown) as sources:
        given = [sources.task(one) for one in (task if isinstance(task, list) else [task])]
        if labels and len(given) not in (1, len(labels)):
            raise InputError("Give one task for all the labelled files, or one for each, in their order.")
        prepare = _TRAINERS.get(given[0].subject, _cross_encoder) if len(given) == 1 else _cross_encoder
        run = prepare(sources, given, labels, wordings, base)
    return run(Path(output), recipe, settings, watcher)


Training = Callable[[Path, Recipe, Settings, Watcher], Trained]


def _cross_encoder(
    sources: Sources,
    given: Sequence[Task],
    labels: Sequence[RowsLike],
    wordings: Sequence[str],
    base: str | None,
) -> Training:
    examples = sources.labelled(given, labels, wordings)
    if base is None:
        raise InputError("Name the model to start from with --base.")
    from razbor.training.train import train as fine_tune

    return partial(fine_tune, examples, base)


def _name_encoder(
    sources: Sources,
    given: Sequence[Task],
    labels: Sequence[RowsLike],
    wordings: Sequence[str],
    base: str | None,
) -> Training:
    from razbor.training.names.train import train_names

    return partial(
        train_names, sources.spellings(given[0], labels), base or given[0].model or NAME_ENCODER.name
    )


_TRAINERS = {"name": _name_encoder}


def compare(
    task: TaskLike,
    *labels: RowsLike,
    models: Sequence[str] = (),
    wordings: Sequence[str] = (),
    rows: int | None = None,
    skip_unknown: bool = False,
    settings: Settings | None = None,
    watcher: Watcher = SILENT,
) -> Comparison:
    """Judge models, by default the task's, and wordings on the same rows; on a fixed sample of `rows` if given."""
    from razbor.training.compare import compare as judge

    settings = settings or Settings.load()
    with open_sources(settings, watcher, skip_unknown) as sources:
        defined = sources.task(task)
        if len(defined.asked) > 1:
            raise InputError("Models are compared on one question. Give a task that has only that one.")
        (examples,) = sources.labelled([defined], labels, wordings)
    return judge(examples, models or [defined.model or settings.model], rows, settings, watcher)


def definition(task: TaskLike, settings: Settings) -> Task:
    with open_sources(settings, SILENT, skip_unknown=False) as sources:
        return sources.task(task)
