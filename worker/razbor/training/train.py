"""From labelled rows and a base to a checkpoint in Ru-Jev's format."""

import functools
import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import torch

from razbor.contracts.errors import InputError
from razbor.contracts.model import ModelRef
from razbor.contracts.settings import Settings
from razbor.contracts.training import Recipe, Trained
from razbor.scoring.checkpoints import locate
from razbor.scoring.checkpoints.seen import Seen, seen_by
from razbor.scoring.runtime.cpu import prepare_process
from razbor.scoring.scorers import ru_jev
from razbor.scoring.scorers.cross_encoder import NO_ROOM, CrossEncoder, Planner
from razbor.training.base import open_base, save_checkpoint
from razbor.training.epochs import Course, run_epochs
from razbor.training.labelled import Example, Labelled
from razbor.training.noise import noised
from razbor.training.rivals import Rivals
from razbor.training.splits import Split, split
from razbor.training.state import Progress, State
from razbor.training.steps import new_optimiser
from razbor.training.student import Student
from razbor.training.watcher import Watcher
from razbor.training.workspace import mismatch, settle, workspace


def train(
    tasks: Sequence[Labelled], model: str, output: Path, recipe: Recipe, settings: Settings, watcher: Watcher
) -> Trained:
    """Called again after a kill, it goes on from its last save."""
    origin = locate.resolve_base(model)
    prepare_process(settings.threads)
    torch.manual_seed(recipe.seed)
    with workspace(output) as folder:
        with locate.explained(model, locate.KNOWN_BASES):
            source = locate.fetch(origin)
            base, inherited = open_base(source, output), seen_by(source) or Seen()
        planner = Planner(base.vocabulary, ru_jev.FORM, base.window)
        tasks = [_with_room(task, planner, watcher) for task in tasks]
        plan = settle(folder, _terms(tasks, origin, recipe), lambda: _splits(tasks, inherited, recipe))
        training, validation = _divide(tasks, plan.splits, folder, watcher)
        words = _words(training)
        own = [example for task in training for example in task.examples]
        met = (noised(example, recipe.seed, epoch) for example in own for epoch in range(recipe.epochs))
        options = [len(task.examples[0].ask.options) for task in training]
        student = Student(
            base.encoder,
            base.head,
            _used_ids(planner, chain(validation, met), words),
            options,
            settings.precision,
        )
        state = State(
            folder,
            student,
            new_optimiser(student),
            [Rivals.of(task.examples) for task in training],
            Progress(),
        )
        state.resume()
        scorer = CrossEncoder(base.vocabulary, ru_jev.FORM, base.window, student.read)
        rate = recipe.learning_rate or base.learning_rate
        watcher.say(f"Training on the {student.place}, at a learning rate of {rate:.2g}.")
        run_epochs(Course(training, validation, scorer, recipe, rate), state, watcher)

        state.return_to_best()
        student.finish()
        rows = inherited.rows | {example.digest for example in own + validation}
        seen = Seen(rows=rows, wordings=inherited.wordings | words)
        save_checkpoint(output, base, origin, state.progress.best, seen)
    best = state.progress.best
    return Trained(epoch=best.number, quality=best.accuracy, temperature=best.temperature)


def _with_room(task: Labelled, planner: Planner, watcher: Watcher) -> Labelled:
    """Without the rows that scoring would refuse under one of the wordings."""
    size = functools.cache(lambda words: len(planner.vocabulary.encode(words)))
    longest = [max(words, key=size) for words in task.wordings.values()]

    def fits(example: Example) -> bool:
        words = max([*longest, *example.ask.options], key=size)
        return planner.plans([example.worded((words,)).ask])[0] is not None

    fitting = [example for example in task.examples if fits(example)]
    cause = NO_ROOM.format(planner.window)
    if not fitting:
        raise InputError(f"No row of {task.task} can be read. {cause}")
    if len(fitting) < len(task.examples):
        watcher.say(f"{task.task}: {len(task.examples) - len(fitting):,} rows are left out. {cause}")
    return replace(task, examples=fitting)


def _terms(tasks: Sequence[Labelled], origin: ModelRef, recipe: Recipe) -> dict[str, str]:
    read = [(task.task, task.question, task.keys, task.wordings) for task in tasks]
    return {
        "base": origin.revision,
        "task or wording": hashlib.sha256(ascii(read).encode()).hexdigest(),
        **{f"--{name.replace('_', '-')}": str(value) for name, value in recipe},
    }


def _splits(tasks: Sequence[Labelled], inherited: Seen, recipe: Recipe) -> dict[str, Split]:
    splits = {task.task: split(task, inherited.rows, recipe.keep_back, recipe.seed) for task in tasks}
    # The record is by text, so a text that one task keeps back must be kept from the others too.
    kept = {digest for parts in splits.values() for digest in parts.kept_back}
    for name, parts in splits.items():
        parts.training = [digest for digest in parts.training if digest not in kept]
        parts.validation = [digest for digest in parts.validation if digest not in kept]
        if not parts.training:
            raise InputError(f"No row of {name} is left to train on. Give more rows, or lower --keep-back.")
    if not any(parts.validation for parts in splits.values()):
        raise InputError(
            "No row is left to choose the epoch with: that takes rows which are neither repeats of others "
            "nor already known to the base. Give more rows, or start from another base."
        )
    return splits


def _divide(
    tasks: Sequence[Labelled], splits: dict[str, Split], folder: Path, watcher: Watcher
) -> tuple[list[Labelled], list[Example]]:
    """By the plan, so labels that came in after the run began stay out of it."""
    training, validation = [], []
    for task in tasks:
        parts, examples = splits[task.task], {example.digest: example for example in task.examples}
        if not examples.keys() >= {*parts.training, *parts.validation}:
            raise mismatch(folder, f"rows of {task.task} that are not among these")
        training.append(replace(task, examples=[examples[digest] for digest in parts.training]))
        validation += [examples[digest] for digest in parts.validation]
        watcher.say(
            f"{task.task}: {len(parts.training):,} rows train, {len(parts.validation):,} choose the epoch, "
            f"{len(examples) - len(parts.training) - len(parts.validation):,} are kept back for the threshold."
            + (f" Wordings: {', '.join(task.wordings)}." if len(task.wordings) > 1 else "")
        )
    return training, validation


def _words(tasks: Sequence[Labelled]) -> set[str]:
    wordings = {example.ask.options for task in tasks for example in task.examples}
    wordings |= {words for task in tasks for words in task.wordings.values()}
    return {option for words in wordings for option in words}


def _used_ids(planner: Planner, examples: Iterable[Example], words: set[str]) -> set[int]:
    vocabulary = planner.vocabulary
    used = set(vocabulary.pair((), ()).ids)
    options = set(words)
    for example in examples:
        options.update(example.ask.options)
        before, after = planner.form.frame(example.ask)
        passage = vocabulary.passage(before, example.ask.text, after)
        used.update(passage.before, passage.text, passage.after)
    return used.union(*map(vocabulary.encode, options))
