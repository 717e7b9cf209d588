"""A task's labels, from files or from the store, in the form that `train` and `compare` read."""

from collections.abc import Sequence
from itertools import chain
from statistics import median_high

from razbor.contracts.errors import InputError
from razbor.contracts.labels import Imported
from razbor.contracts.options import OWN_WORDING
from razbor.contracts.question import ChoiceQuestion, OptionQuestion
from razbor.contracts.table import Table
from razbor.contracts.task import Task
from razbor.contracts.tree import Tree
from razbor.kinds.options.answers import choice_of
from razbor.kinds.options.sheet import asks_for
from razbor.labels.fairness import Label, Terms, labels_of
from razbor.pipeline.learning.history import Use, read_labels
from razbor.training.labelled import Example, Labelled
from razbor.training.wordings import DERIVED, derive


def file_labels(
    task: Task, tables: Sequence[Table], *, skip_unknown: bool
) -> tuple[list[list[Label]], list[Imported]]:
    """By slot. A text that is in several files has the answer of the last, as it would after importing each."""
    read = [read_labels(task, table, Use(skip_unknown=skip_unknown)) for table in tables]
    terms = Terms(clue_columns=task.clue_columns)
    found = [
        {label.key: label for facts, _ in of_slot for label in labels_of(facts, terms)}
        for of_slot in zip(*read, strict=True)
    ]
    return [list(own.values()) for own in found], [account for _, account in chain.from_iterable(read)]


def labelled(task: Task, name: str | None, found: Sequence[Label], wanted: Sequence[str]) -> Labelled:
    """Of one question. Labels of "none of these" are left out: the model can only choose among the options.

    In a tree those are the nodes of the deepest level that most labels reach.
    """
    answer = choice_of(task.asked[name])
    question, title = answer.question, task.name if name is None else f"{task.name}: {name}"
    tree, answers = question.tree, [label.answer for label in found]
    if tree is not None and (level := _usual_level(tree, answers)) < tree.height:
        question = ChoiceQuestion(options=tree.cut(level), question=question.question)
        answer, answers = choice_of(question), [tree.at_level(key, level) for key in answers]
    examples = []
    for label, key, ask in zip(found, answers, asks_for(answer, task.clue_columns, found), strict=True):
        keys = list(answer.options(label.options))
        if key in keys:
            examples.append(Example(label.digest, ask, keys.index(key), label.fair))
    if not examples:
        raise InputError(f"Task {title!r} has no label that is one of its options. Give a labelled file.")
    keys = list(question.shared_options or ())
    return Labelled(title, question.question, tuple(keys), _wordings(question, wanted), examples)


def _usual_level(tree: Tree, answers: Sequence[str]) -> int:
    reached = [len(tree.path(key)) if key in tree.inner else tree.height for key in answers]
    return median_high(reached or [tree.height])


def check_tasks(given: Sequence[Task], wanted: Sequence[str]) -> None:
    questions = [choice_of(question).question for task in given for question in task.asked.values()]
    known = [OWN_WORDING, *dict.fromkeys(name for own in questions for name in own.wordings), *DERIVED]
    if unknown := [name for name in wanted if name not in known]:
        raise InputError(f"There is no wording named {unknown[0]!r}. The wordings are: {', '.join(known)}.")


def _wordings(question: OptionQuestion, wanted: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """The question's own words, then the wanted wordings or else all that it lists. Equal ones count once."""
    options = question.shared_options
    if options is None:
        return {}
    named = {tuple(options.values()): OWN_WORDING}
    for name in wanted or question.wordings:
        if name in question.wordings:
            named.setdefault(tuple((options | question.wordings[name]).values()), name)
        elif name in DERIVED:
            named.setdefault(derive(name, options), name)
    return {name: words for words, name in named.items()}
