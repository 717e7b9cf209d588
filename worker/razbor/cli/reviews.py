"""review, correct, history."""

import getpass
from typing import TYPE_CHECKING, Annotated

import typer

from razbor.cli import arguments as arg
from razbor.cli.terminal import say, show_table

if TYPE_CHECKING:
    from razbor.contracts.labels import Mended
    from razbor.contracts.result import Answer

app = typer.Typer()
review = typer.Typer()
app.add_typer(review, name="review")

Reviewer = Annotated[str | None, typer.Option("--by", help="Who is answering; by default, the login name.")]
Token = Annotated[str, typer.Option(help="The token that `claim` printed.")]
RowId = Annotated[str, typer.Argument(help="The row's id, as its producer sent it.", metavar="ID")]
InJob = Annotated[int | None, typer.Option("--job", help="Needed if several jobs have this id.")]
AtPosition = Annotated[int | None, typer.Option(help="Needed if the job has this id twice; from 0.")]
OneQuestion = Annotated[str | None, typer.Option(help="In a form, the one question that is meant.")]


@review.callback(invoke_without_command=True)
def answer_in_turn(context: typer.Context, task: arg.OneTask = None, by: Reviewer = None) -> None:
    """Answer reviews in the terminal, or from a script with claim, answer and release."""
    if context.invoked_subcommand is not None:
        return
    from razbor import Client
    from razbor.cli.reviewing import Sitting

    name = arg.task_filter(task)
    with Client() as client:
        sitting = Sitting(client)
        while claimed := client.reviews.claim(by or getpass.getuser(), name):
            if not sitting.work_on(claimed[0]):
                break
        queue = client.reviews.depth(name)
        say(
            f"{len(sitting.answered):,} answered; {queue.waiting:,} waiting, {queue.held:,} of them held by others."
        )


@review.command()
def claim(task: arg.OneTask = None, by: Reviewer = None, count: Annotated[int, typer.Option()] = 1) -> None:
    """Take the next reviews under a lease, and print each as a line of JSON."""
    from razbor import Client

    with Client() as client:
        for claimed in client.reviews.claim(by or getpass.getuser(), arg.task_filter(task), count):
            print(claimed.model_dump_json())


@review.command()
def answer(review_id: int, answer: list[str], token: Token) -> None:
    """Answer a claimed review with an option's key or words, an id, `none`, or fields to correct as JSON.

    In a form, give QUESTION=KEY for each question.
    """
    from razbor import Client

    with Client() as client:
        say(f"Review {review_id}: {_worded(client.reviews.answer(review_id, token, _given(answer)))}.")


@review.command()
def release(review_id: int, token: Token) -> None:
    """Give a claimed review back."""
    from razbor import Client

    with Client() as client:
        client.reviews.release(review_id, token)


@app.command()
def correct(
    row_id: RowId,
    answer: Annotated[
        list[str] | None,
        typer.Argument(help="The right answer, or QUESTION=KEY for each; leave it out to ask for a review."),
    ] = None,
    question: OneQuestion = None,
    comment: Annotated[str | None, typer.Option(help="Why; the reviewer sees it.")] = None,
    task: arg.OneTask = None,
    job: InJob = None,
    position: AtPosition = None,
    by: Reviewer = None,
) -> None:
    """Send back a misrouted row, with the right answer or for review; or mend an imported label."""
    from razbor import Client

    name = arg.task_filter(task)
    with Client() as client:
        event = client.correct(
            row_id,
            _given(answer) if answer else None,
            by=by or getpass.getuser(),
            question=question,
            comment=comment,
            task=name,
            job=job,
            position=position,
        )
    if event.type == "mended":
        say(_of_label(event))
        return
    if answer and len(answer) > 1:
        say(f"Row {row_id} of job {event.job} has the answers {', '.join(answer)}.")
        return
    now = f"has the answer {event.answer}" if event.answer else "is in review"
    say(f"Row {row_id} of job {event.job} {now}{f' for {event.question}' if event.question else ''}.")


def _of_label(mended: "Mended") -> str:
    label = f"No row has the id {mended.id}. Its imported label in task {mended.task}"
    if mended.former == mended.answer:
        return f"{label} has the answer {_worded(mended.answer)} already."
    before = "" if mended.former is None else f" from {_worded(mended.former)}"
    return f"{label} was mended{before} to {_worded(mended.answer)}."


def _given(answers: list[str]) -> "Answer":
    """A single one is left as it is typed: only the task can tell whether its `=` names a question."""
    if len(answers) == 1:
        return answers[0]
    pairs = [answer.partition("=") for answer in answers]
    if not all(equals for _, equals, _ in pairs) or len({name for name, _, _ in pairs}) < len(pairs):
        raise typer.BadParameter(
            "give one answer, in quotes if it has spaces, or QUESTION=KEY once for each question."
        )
    return {name: key for name, _, key in pairs}


def _worded(answer: "Answer") -> str:
    return answer if isinstance(answer, str) else ", ".join(f"{name}={own}" for name, own in answer.items())


@app.command()
def history(row_id: RowId, task: arg.OneTask = None, job: InJob = None, position: AtPosition = None) -> None:
    """Show what happened to a row, and who did it."""
    from razbor import Client

    with Client() as client:
        events = client.history(row_id, task=arg.task_filter(task), job=job, position=position)
    show_table(
        ("time", "event", "answer", "choice", "reason", "by", ""),
        [
            (
                f"{event.at.astimezone():%Y-%m-%d %H:%M:%S}",
                f"{event.question}: {event.type}" if event.question else event.type,
                event.answer,
                event.choice,
                event.reason,
                event.by,
                event.comment or "",
            )
            for event in events
        ],
    )
