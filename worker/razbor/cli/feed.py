"""feed."""

from typing import Annotated

import typer

from razbor.cli import arguments as arg

app = typer.Typer()

_POLL_SECONDS = 30


@app.command()
def feed(
    after: Annotated[int, typer.Option(help="The `number` of the last event that you have handled.")] = 0,
    task: arg.TaskOption = None,
    answer: Annotated[
        str | None,
        typer.Option(help="Only rows that get, have or lose this answer: KEY, or QUESTION=KEY in a form."),
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep waiting for new events.")] = False,
) -> None:
    """Print outcomes as JSON Lines, oldest first."""
    from razbor import Client

    name = task and arg.task_name(task)
    with Client(own_workers=False) as client:
        while True:
            page = client.feed(after, task=name, answer=answer, wait=_POLL_SECONDS if follow else 0)
            print("".join(event.model_dump_json() + "\n" for event in page.events), end="", flush=True)
            after = page.cursor
            if not page.events and not follow:
                return
