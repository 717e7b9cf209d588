"""registry update, remove, search."""

from typing import TYPE_CHECKING, Annotated

import typer

from razbor.cli import arguments as arg
from razbor.cli.terminal import activity, say, show_table

if TYPE_CHECKING:
    from razbor.contracts.registry import Entry, RegistryChange

app = typer.Typer()
registry = typer.Typer(help="Change and search the registry of a match task.", no_args_is_help=True)
app.add_typer(registry, name="registry")


@registry.command()
def update(
    task: arg.TaskArgument,
    file: arg.InputFile,
    replace: Annotated[
        bool, typer.Option("--replace", help="Also remove every id that the file lacks.")
    ] = False,
    id_column: arg.IdColumn = None,
    text_column: Annotated[str | None, typer.Option(help="The column with the names.")] = None,
    sheet: arg.Sheet = None,
) -> None:
    """Give each id in the file exactly its spellings and columns there."""
    from razbor import Client

    given = arg.given_task([task])
    rows = arg.table("name", file, id_column, text_column, sheet)
    with Client(own_workers=False) as client, activity("Updating the registry..."):
        change = client.registry.update(given, rows, replace=replace)
    _tell(change)


@registry.command()
def remove(task: arg.TaskArgument, ids: Annotated[list[str], typer.Argument(metavar="ID...")]) -> None:
    """Remove ids, with all their spellings."""
    from razbor import Client

    with Client(own_workers=False) as client:
        _tell(client.registry.remove(arg.task_name(task), ids))


@registry.command()
def search(
    task: arg.TaskArgument,
    words: Annotated[list[str], typer.Argument(help="Beginnings of words in any column.")],
    limit: int = 20,
) -> None:
    """Look entries up as a reviewer does."""
    from razbor import Client

    with Client(own_workers=False) as client:
        show_entries(client.registry.search(arg.task_name(task), " ".join(words), limit))


def show_entries(entries: "list[Entry]") -> None:
    columns = list(dict.fromkeys(column for entry in entries for column in entry.columns))
    rows = [(entry.id, " / ".join(entry.names), *map(entry.columns.get, columns)) for entry in entries]
    show_table(("id", "name", *columns), rows) if rows else say("No entry has such words.")


def _tell(change: "RegistryChange") -> None:
    say(
        f"Spellings: {change.added:,} added, {change.changed:,} changed, {change.removed:,} removed; "
        f"the registry has {change.total:,}."
    )
