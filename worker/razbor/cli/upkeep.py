"""purge, backup, restore."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from razbor.cli import arguments as arg
from razbor.cli.terminal import activity, percent, say, show

app = typer.Typer()


@app.command()
def purge(
    older_than: Annotated[
        int | None,
        typer.Option(min=0, max=36_500, metavar="DAYS", help="What was sent more than DAYS days ago."),
    ] = None,
    job: Annotated[str | None, typer.Option(help="A job's number or idempotency key.")] = None,
    row_id: Annotated[str | None, typer.Option("--id", help="A row's id, as its producer sent it.")] = None,
    task: arg.OneTask = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would go, and erase nothing.")
    ] = False,
    as_json: arg.AsJson = False,
) -> None:
    """Erase rows for good, with every copy of their texts."""
    from razbor import Client

    if older_than is None and job is None and row_id is None:
        raise typer.BadParameter("give --older-than, --job or --id.")
    with Client(own_workers=True) as client, activity("Trying it out..." if dry_run else "Erasing..."):
        purged = client.purge(
            older_than=None if older_than is None else timedelta(days=older_than),
            job=None if job is None else arg.job_named(client, job).id,
            row_id=row_id,
            task=arg.task_filter(task),
            dry_run=dry_run,
        )
    if as_json:
        print(purged.model_dump_json(indent=2))
        return
    if purged.is_empty and not purged.spared:
        show("Nothing is that old, so nothing was erased.")
        return
    show(
        f"{'Would erase' if dry_run else 'Erased'}: {purged.rows:,} rows, {purged.jobs:,} whole jobs, "
        f"{purged.scores:,} cached scores, {purged.messages:,} rejected messages."
    )
    for own in purged.tasks:
        show(
            f"{own.name}: {own.labels:,} labels and {own.calibrations:,} calibrations. The share decided alone "
            f"goes from {percent(own.accepted_before or 0)} to {percent(own.accepted_after or 0)}."
        )
    if purged.spared:
        show(
            f"{purged.spared:,} old rows still wait for a worker or a person, and stay. Cancel their jobs first."
        )


@app.command()
def backup(file: Path) -> None:
    """Write everything that razbor has stored to a file, while it keeps running."""
    from razbor import Client
    from razbor.local.backup import back_up

    with Client(own_workers=False) as client:
        back_up(client.session.settings, file)
    say(f"The backup is in {file}. It holds citizens' texts.")


@app.command()
def restore(file: Path) -> None:
    """Load a backup into an empty database, or a new RAZBOR_HOME."""
    from razbor import Client
    from razbor.local import backup

    with Client(own_workers=False, migrate=True) as client:
        backup.restore(client.session.settings, client.session.database, file)
    say("Restored. Unfinished jobs go on when a worker starts.")
