"""The decision types: what is scored, what a person answers, and what counts as right."""

from razbor.contracts.errors import InputError
from razbor.contracts.task import DecisionType, Task
from razbor.kinds.boolean import Boolean
from razbor.kinds.choice import Choice
from razbor.kinds.extraction import Extraction
from razbor.kinds.kind import Kind
from razbor.kinds.match import Match
from razbor.kinds.scale import Scale

_KINDS: dict[DecisionType, type[Kind]] = {
    "boolean": Boolean,
    "choice": Choice,
    "scale": Scale,
    "extraction": Extraction,
    "match": Match,
}


def kind_of(task: Task) -> Kind:
    return _KINDS[task.type](task)


def with_options(task: Task, what: str) -> Choice:
    """For what only a cross-encoder's scores allow."""
    kind = kind_of(task)
    if not isinstance(kind, Choice):
        raise InputError(f"{what} is for tasks with options, and {task.name!r} is of the type {task.type}.")
    return kind
