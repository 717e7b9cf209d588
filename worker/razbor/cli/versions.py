"""The version of a task that one command runs under. Flags hold for that run; a task file is published."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from razbor.cli.terminal import say
from razbor.contracts.errors import ModelError

if TYPE_CHECKING:
    from razbor import Client, Task
    from razbor.contracts.task import TaskVersion


@dataclass(frozen=True)
class Run:
    client: "Client"
    version: "TaskVersion"
    defined: "TaskVersion | None"
    """What the task file says, without the flags."""

    @property
    def name(self) -> str:
        return self.version.task.name

    def publish(self) -> None:
        """Call it once the command has succeeded."""
        if self.defined is not None:
            tell_changes(self.client.task(self.defined))


def tell_changes(version: "TaskVersion") -> None:
    if version.changes:
        tense = "is now" if version.published else "would be"
        say(f"Task {version.task.name} {tense} version {version.version}, for every producer:")
        for change in version.changes:
            say(f"  {change}")
        say(version.acceptance or "")


def tell_warnings(version: "TaskVersion", said: Collection[str] = ()) -> None:
    for warning in version.warnings:
        if warning not in said:
            say(f"Warning: {warning}")


def run_of(
    client: "Client",
    task: "Task | str",
    model: str | None,
    min_confidence: float | None = None,
    max_error: float | None = None,
) -> Run:
    """Stores what it needs, and publishes nothing."""
    definition = changed = client.task(task).task if isinstance(task, str) else task
    if model is not None:
        changed = changed.changed(model=model)
    if min_confidence is not None or max_error is not None:
        changed = changed.with_rule(min_confidence=min_confidence, max_error=max_error)
    # A nightly run must not repeat what was said when the task was published.
    said = client.task(definition.name).warnings if client.is_stored(definition.name) else []
    defined = None if isinstance(task, str) else _as_defined(client, task, model)
    version = (
        client.task(changed, publish=False) if changed is not definition else defined or client.task(task)
    )
    tell_warnings(version, said)
    return Run(client, version, defined)


def _as_defined(client: "Client", task: "Task", model: str | None) -> "TaskVersion":
    """`--model` is often given because the usual model cannot be had. The task then keeps the one that it has."""
    if model is None:
        return client.task(task, publish=False)
    if task.model is not None:
        with suppress(ModelError):
            return client.task(task, publish=False)
    kept = client.task(task.name).task.model if client.is_stored(task.name) else model
    return client.task(task.changed(model=kept), publish=False)
