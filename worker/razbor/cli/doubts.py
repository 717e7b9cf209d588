"""doubts."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from razbor.cli import arguments as arg
from razbor.cli.terminal import activity, percent, say, show, show_table

if TYPE_CHECKING:
    from razbor.contracts.doubts import Doubts

app = typer.Typer()

_SHOWN = 10


@app.command()
def doubts(
    task: arg.TaskArgument,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="A file to edit and import again: xlsx, csv, tsv, jsonl, json or parquet."
        ),
    ] = None,
    as_json: arg.AsJson = False,
) -> None:
    """List the labels likeliest to be wrong, conflicting answers, and options that people mix up."""
    from razbor import Client
    from razbor.files.writing import check_output

    name = arg.task_name(task)
    if output is not None:
        check_output(output, [Path(task)])
    with Client(own_workers=False) as client, activity("Checking each label against the others..."):
        found = client.doubts(name, output)
    causes = Counter(line.why for line in found.lines)
    counted = ", ".join(f"{count:,} {why}" for why, count in causes.items()) or "none in doubt"
    say(f"{found.labels:,} labels: {counted}.")
    if causes["likely wrong"]:
        say("Some of those are only hard for the model. Work from the top, and stop when most are right.")
    if as_json:
        print(found.model_dump_json())
    else:
        _show(found, with_lines=output is None)
    if output is not None:
        say(f"Correct the column `label` in {output}, and import it: razbor learn {output} --task {name}")
    elif found.lines:
        say("To get them all in a file that you can edit and import, add -o doubts.xlsx.")


def _show(found: "Doubts", *, with_lines: bool) -> None:
    for why in dict.fromkeys(line.why for line in found.lines if with_lines):
        show(f"\n{why.capitalize()}:")
        show_table(
            ("id", "label", "suggested", "sure", "text"),
            [
                (
                    line.id and one_line(line.id),
                    _of(line.question, one_line(line.answers or line.label)),
                    one_line(line.suggested),
                    percent(line.confidence),
                    one_line(line.text, 70),
                )
                for line in [own for own in found.lines if own.why == why][:_SHOWN]
            ],
        )
    if found.pairs:
        show("\nOptions that are hard to tell apart. Merge them, or agree on the difference:")
        show_table(
            ("mixed", "of labels", "option", "and option"),
            [
                (own.mixed, own.labels, _of(own.question, one_line(own.first, 70)), one_line(own.second, 70))
                for own in found.pairs[:_SHOWN]
            ],
        )


def _of(question: str | None, answer: str) -> str:
    return answer if question is None else f"{question}: {answer}"


def one_line(text: str, width: int = 50) -> str:
    text = " ".join(text.split())
    return text if len(text) <= width else f"{text[: width - 1]}…"
