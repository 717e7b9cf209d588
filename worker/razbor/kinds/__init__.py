"""The decision types: what is scored, what a person answers, and what counts as right."""

from razbor.contracts.task import DecisionType, Task
from razbor.kinds.boolean import Boolean
from razbor.kinds.choice import Choice
from razbor.kinds.scale import Scale

_KINDS: dict[DecisionType, type[Choice]] = {"boolean": Boolean, "choice": Choice, "scale": Scale}


def kind_of(task: Task) -> Choice:
    return _KINDS[task.type](task)
