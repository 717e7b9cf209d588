"""The `razbor` command."""

import gc
import io
import os
import signal
import sys
from typing import Annotated

import typer

from razbor.cli import (
    doubts,
    estimate,
    explain,
    feed,
    init,
    jobs,
    keys,
    learning,
    models,
    registry,
    report,
    reviews,
    services,
    status,
    tasks,
    upkeep,
)
from razbor.contracts.errors import RazborError

app = typer.Typer(
    help="Classify texts at an error rate you choose, and pass the unsure ones to people.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    # They would print local variables, and with them citizens' texts.
    pretty_exceptions_enable=False,
)
for commands in (
    init,
    estimate,
    jobs,
    status,
    tasks,
    learning,
    models,
    registry,
    report,
    doubts,
    reviews,
    explain,
    feed,
    services,
    keys,
    upkeep,
):
    app.add_typer(commands.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"razbor {version('razbor')}")
        raise typer.Exit


@app.callback()
def _before(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    from razbor import logs

    logs.configure(as_json=False)


def run() -> None:
    # A supervisor's stop and a closed terminal get the same orderly shutdown as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    # Results are Russian and often JSON, whatever the locale.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # At the default of 700, parsing one large row sets the collector off several times.
    gc.set_threshold(50_000)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        app()
    except RazborError as error:
        from razbor.cli.terminal import say

        say(f"Error: {error}")
        sys.exit(1)
