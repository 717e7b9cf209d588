"""estimate."""

import typer

app = typer.Typer()
