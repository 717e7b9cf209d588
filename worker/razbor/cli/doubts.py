"""doubts."""

import typer

app = typer.Typer()
