"""A task's labels, from files or from the store, in the form that `train` and `compare` read."""

from collections.abc import Sequence
from itertools import chain

from razbor.contracts.errors import InputError
from razbor.contracts.labels import Imported
from razbor.contracts.table import Table
from razbor.contracts.task import OWN_WORDING, Task
from razbor.kinds import kind_of, with_options
from razbor.kinds.options.sheet import asks_for
from razbor.labels.fairness import Label, Terms, labels_of
from razbor.pipeline.learning.history import Use, read_labels
from razbor.training.labelled import Example, Labelled
from razbor.training.wordings import DERIVED, derive

_WHAT = "Training or comparing cross-encoders"


def file_labels(
    task: Task, tables: Sequence[Table], *, skip_unknown: bool
) -> tuple[list[Label], list[Imported]]:
    """A text that is in several files has the answer of the last, as it would after importing each."""
    read = [read_labels(kind_of(task), table, Use(skip_unknown=skip_unknown)) for table in tables]
    found = {label.digest: label for label in chain.from_iterable(labels_of(own, Terms()) for own, _ in read)}
    return list(found.values()), [account for _, account in read]


def labelled(task: Task, found: Sequence[Label], wanted: Sequence[str]) -> Labelled:
    """Labels of "none of these" are left out: the model can only choose among the options that it is shown."""
    kind = with_options(task, _WHAT)
    shared = tuple(task.shared_options or ())
    examples = []
    for label, ask in zip(found, asks_for(kind, found), strict=True):
        keys = list(kind.options(label.options))
        if label.answer in keys:
            examples.append(Example(label.digest, ask, keys.index(label.answer), label.fair))
    if not examples:
        raise InputError(f"Task {task.name!r} has no label that is one of its options. Give a labelled file.")
    return Labelled(task.name, task.question, shared, _wordings(task, wanted), examples)


def check_tasks(given: Sequence[Task], wanted: Sequence[str]) -> None:
    for task in given:
        with_options(task, _WHAT)
    known = [OWN_WORDING, *dict.fromkeys(name for task in given for name in task.wordings), *DERIVED]
    if unknown := [name for name in wanted if name not in known]:
        raise InputError(f"There is no wording named {unknown[0]!r}. The wordings are: {', '.join(known)}.")


def _wordings(task: Task, wanted: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """The task's own words, then the wanted wordings or else all that it lists. Equal ones count once."""
    options = task.shared_options
    if options is None:
        return {}
    named = {tuple(options.values()): OWN_WORDING}
    for name in wanted or task.wordings:
        if name in task.wordings:
            named.setdefault(tuple((options | task.wordings[name]).values()), name)
        elif name in DERIVED:
            named.setdefault(derive(name, options), name)
    return {name: words for words, name in named.items()}
