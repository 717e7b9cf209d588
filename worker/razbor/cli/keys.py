"""keys."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from razbor.cli import arguments as arg
from razbor.cli.terminal import say, show_table

if TYPE_CHECKING:
    from razbor.contracts.keys import Key

app = typer.Typer()
keys = typer.Typer(help="Create, list and revoke keys for the HTTP API and the desk.", no_args_is_help=True)
app.add_typer(keys, name="keys")


@keys.command()
def create(
    name: Annotated[str, typer.Argument(help="Who holds it. Their answers are recorded under this name.")],
    role: Annotated[Literal["producer", "reader", "reviewer", "admin"], typer.Option(help="What it may do.")],
    task: Annotated[
        list[str] | None,
        typer.Option("--task", "-t", help="The only task that it knows; give it again for several."),
    ] = None,
    answer: arg.OneAnswer = None,
) -> None:
    """Print a new key. It is stored hashed, and cannot be shown again."""
    from razbor import Client

    route = arg.once("--answer", answer, "Make a key for each.")
    tasks = [arg.task_name(own) for own in task] if task else None
    with Client(own_workers=False) as client:
        print(client.keys.create(name, role, tasks=tasks, answer=route))
        if tasks or answer:
            # As it was understood: the answer's words have become a key, and may have named the task.
            (made,) = (
                key for key in client.keys.listing() if key.name == name.strip() and not key.revoked_at
            )
            say(f"It reaches {_reach(made)}.")
        for own in tasks or ():
            if not client.is_stored(own):
                say(f"There is no task named {own!r} yet. The key will reach it once it is added.")


@keys.command("list")
def list_keys() -> None:
    """Show every key's name, role and reach."""
    from razbor import Client

    with Client(own_workers=False) as client:
        found = client.keys.listing()
    show_table(
        ("name", "role", "created", "revoked", "reach"),
        [
            (
                key.name,
                key.role,
                f"{key.created_at.astimezone():%Y-%m-%d %H:%M}",
                key.revoked_at and f"{key.revoked_at.astimezone():%Y-%m-%d %H:%M}",
                _reach(key),
            )
            for key in found
        ],
    )


def _reach(key: "Key") -> str:
    tasks = "every task" if key.tasks is None else ", ".join(key.tasks)
    if key.route is not None:
        return f"rows with {key.route} in {tasks}"
    if key.role == "producer":
        return f"{'its own jobs' if key.own_jobs else 'all jobs'} in {tasks}"
    return tasks


@keys.command()
def revoke(name: str) -> None:
    """End a key, and its sign-ins to the desk, at once."""
    from razbor import Client

    with Client(own_workers=False) as client:
        client.keys.revoke(name)
    say(f"The key {name!r} is revoked.")
