"""up, worker, migrate: the parts that keep running."""

import signal
import sys
from contextlib import suppress
from typing import Annotated, Literal

import typer

from razbor.cli.terminal import say

app = typer.Typer()


def log_as_service() -> None:
    from razbor import logs

    logs.configure(as_json=not sys.stderr.isatty())


@app.command()
def up() -> None:
    """Run everything on this machine, until stopped."""
    from razbor import Client

    log_as_service()
    with Client(migrate=True) as client, suppress(KeyboardInterrupt):
        client.session.start_workers(service=True)
        signal.pause()


@app.command()
def worker(
    lane: Annotated[Literal["interactive", "bulk"] | None, typer.Option(help="Serve only this lane.")] = None,
    processes: Annotated[
        int | None, typer.Option(min=1, help="By default, one a core as memory allows.")
    ] = None,
) -> None:
    """Run this machine's workers, until stopped."""
    from razbor import Client
    from razbor.contracts.job import LANES
    from razbor.contracts.settings import Settings

    log_as_service()
    settings = Settings.load()
    settings = settings.model_copy(update={"processes": processes or settings.processes})
    with Client(settings) as client, suppress(KeyboardInterrupt):
        client.session.start_workers([lane] if lane else LANES, service=True)
        signal.pause()


@app.command()
def migrate() -> None:
    """Create the database's tables, or bring them up to date."""
    from razbor import Client

    Client(own_workers=False, migrate=True).close()
    say("The database is up to date.")
