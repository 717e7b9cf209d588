"""up, serve, worker, migrate: the parts that keep running."""

import signal
import socket
import sys
from contextlib import suppress
from typing import Annotated, Literal

import typer

from razbor.cli.terminal import say
from razbor.contracts.errors import UnavailableError

app = typer.Typer()

Host = Annotated[str, typer.Option(help="The address to listen on; 0.0.0.0 lets other machines in.")]
Port = Annotated[int, typer.Option(min=0, max=65_535, help="0 takes any free port.")]


def log_as_service() -> None:
    from razbor import logs

    logs.configure(as_json=not sys.stderr.isatty())


@app.command()
def up(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Run everything on this machine, until stopped, and print a link that signs you in to the desk."""
    from razbor import Client
    from razbor.web import server

    log_as_service()
    with server.listen(host, port) as listener, Client(migrate=True) as client, suppress(KeyboardInterrupt):
        client.session.start_workers(service=True)
        say("The desk is at this link. It signs you in once, within an hour:")
        print(f"{server.address_of(listener)}/sign-in?link={client.keys.owner_link()}", flush=True)
        server.serve(client, listener)


@app.command()
def serve(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Run the HTTP API and the desk, until stopped, and print their address."""
    from razbor import Client
    from razbor.web import server

    log_as_service()
    with server.listen(host, port) as listener, Client() as client, suppress(KeyboardInterrupt):
        print(server.address_of(listener), flush=True)
        server.serve(client, listener)


@app.command()
def worker(
    lane: Annotated[Literal["interactive", "bulk"] | None, typer.Option(help="Serve only this lane.")] = None,
    processes: Annotated[
        int | None, typer.Option(min=1, help="By default, one a core as memory allows.")
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(help="Take only this model's jobs; may be repeated.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only tell whether this machine's workers live.")
    ] = False,
) -> None:
    """Run this machine's workers, until stopped."""
    from razbor import Client
    from razbor.contracts.job import LANES
    from razbor.contracts.settings import Settings

    if check:
        with Client(own_workers=False) as client:
            if not any(own.name.endswith(f"@{socket.gethostname()}") for own in client.workers()):
                raise UnavailableError("No worker on this machine has reported lately.")
        return
    log_as_service()
    settings = Settings.load()
    settings = settings.model_copy(
        update={
            "processes": processes or settings.processes,
            "only_models": ",".join(model or ()) or settings.only_models,
        }
    )
    with Client(settings) as client, suppress(KeyboardInterrupt):
        client.session.start_workers([lane] if lane else LANES, service=True)
        signal.pause()


@app.command()
def migrate() -> None:
    """Create the database's tables, or bring them up to date."""
    from razbor import Client

    Client(own_workers=False, migrate=True).close()
    say("The database is up to date.")
