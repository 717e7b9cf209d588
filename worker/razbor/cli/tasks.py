"""task list, show, apply, delete."""

import sys
from typing import Annotated

import typer

from razbor.cli import arguments as arg
from razbor.cli.learning import catch_up
from razbor.cli.terminal import say, show, show_table
from razbor.cli.versions import tell_changes, tell_warnings

app = typer.Typer()
commands = typer.Typer(help="List, show, publish and delete tasks.", no_args_is_help=True)
app.add_typer(commands, name="task")


@commands.command("list")
def list_tasks(as_json: arg.AsJson = False) -> None:
    """Show each task's published version."""
    from razbor import Client

    with Client(own_workers=False) as client:
        found = client.tasks()
    if as_json:
        print(f"[{', '.join(own.model_dump_json() for own in found)}]")
    elif not found:
        show("No tasks yet. `razbor task apply FILE` publishes one.")
    else:
        show_table(
            ("task", "version", "type", "options", "review", "model"),
            [
                (
                    own.task.name,
                    own.version,
                    own.task.type,
                    sum(len(asked.shared_options or ()) for asked in own.task.asked.values()) or None,
                    own.task.review.rule,
                    own.task.model,
                )
                for own in found
            ],
        )


@commands.command("show")
def show_task(
    task: arg.TaskArgument,
    version: Annotated[int | None, typer.Option(help="By default, the published one.")] = None,
    as_json: arg.AsJson = False,
) -> None:
    """Print a stored task as a task file."""
    import yaml

    from razbor import Client

    with Client(own_workers=False) as client:
        versions = client.versions(arg.task_name(task))
    wanted = [own for own in versions if (own.published if version is None else own.version == version)]
    if not wanted:
        raise typer.BadParameter(f"the task's versions are 1 to {len(versions)}.")
    (found,) = wanted
    if as_json:
        print(found.model_dump_json(indent=2))
        return
    state = "published" if found.published else "not published"
    show(f"# Version {found.version} of {len(versions)}, {state}. The model is pinned to {found.model}")
    show(yaml.safe_dump(found.task.definition(), allow_unicode=True, sort_keys=False, width=2**16).rstrip())


@commands.command()
def apply(
    file: Annotated[str, typer.Argument(help="A task file.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would change, and store nothing.")
    ] = False,
    as_json: arg.AsJson = False,
) -> None:
    """Publish a task file. Its version is fitted first, so that no row meets it uncalibrated."""
    from razbor import Client

    given = arg.given_task([file])
    if isinstance(given, str):
        raise typer.BadParameter(f"there is no task file {file!r}.")
    with Client(own_workers=not dry_run) as client:
        new = not client.is_stored(given.name)
        if dry_run:
            done = client.preview(given)
        else:
            version = client.task(given, publish=False)
            catch_up(client, version)
            done = client.task(version)
    if as_json:
        print(done.model_dump_json(indent=2))
        return
    tell_warnings(done)
    tell_changes(done)
    if new:
        say(f"Task {given.name} {'would be' if dry_run else 'is'} added.")
        for name, question in given.asked.items():
            if (tree := question.tree) is not None:
                shape = f"on {tree.height} levels" if tree.nested else "in a flat list"
                say(f"  {f'{name}: ' if name else ''}{len(tree.words):,} options, {shape}")
    elif not done.changes:
        say(f"Task {given.name} is unchanged, at version {done.version}.")


@commands.command()
def delete(
    task: arg.TaskArgument,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Erase a task for good, with its jobs, results, labels and calibrations."""
    from razbor import Client

    name = arg.task_name(task)
    with Client(own_workers=False) as client:
        what = (
            f"task {name} with its {client.report(name).task.labels:,} labels and all of its jobs and results"
        )
        if not yes:
            if not sys.stdin.isatty():
                raise typer.BadParameter(f"this erases {what}. Pass --yes to go on.")
            typer.confirm(f"Erase {what}?", abort=True, err=True)
        client.delete_task(name)
    say(f"Erased {what}.")
