"""feed."""

from typing import Annotated

import typer

from razbor.cli import arguments as arg

app = typer.Typer()

_POLL_SECONDS = 30


@app.command()
def feed(
    after: Annotated[int, typer.Option(help="The `number` of the last event that you have handled.")] = 0,
    task: arg.OneTask = None,
    answer: arg.OneAnswer = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep waiting for new events.")] = False,
) -> None:
    """Print outcomes as JSON Lines, oldest first."""
    from razbor import Client

    name, wanted = arg.task_filter(task), arg.once("--answer", answer)
    with Client(own_workers=False) as client:
        while True:
            page = client.feed(after, task=name, answer=wanted, wait=_POLL_SECONDS if follow else 0)
            print("".join(event.model_dump_json() + "\n" for event in page.events), end="", flush=True)
            after = page.cursor
            if not page.events and not follow:
                return
