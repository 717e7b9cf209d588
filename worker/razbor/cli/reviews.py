"""review, correct, history."""

import getpass
from typing import TYPE_CHECKING, Annotated

import typer

from razbor.cli import arguments as arg
from razbor.cli.terminal import percent, say, show, show_table
from razbor.contracts.errors import ConflictError, InputError

if TYPE_CHECKING:
    from razbor import Client
    from razbor.contracts.review import Review

app = typer.Typer()
review = typer.Typer()
app.add_typer(review, name="review")

_SHOWN_OPTIONS = 9
_HINT = "number, key or words; Enter: the first; none; /all /skip /undo /quit"

Reviewer = Annotated[str | None, typer.Option("--by", help="Who is answering; by default, the login name.")]
Token = Annotated[str, typer.Option(help="The token that `claim` printed.")]
RowId = Annotated[str, typer.Argument(help="The row's id, as its producer sent it.", metavar="ID")]
InJob = Annotated[int | None, typer.Option("--job", help="Needed if several jobs have this id.")]
AtPosition = Annotated[int | None, typer.Option(help="Needed if the job has this id twice; from 0.")]


@review.callback(invoke_without_command=True)
def answer_in_turn(context: typer.Context, task: arg.TaskOption = None, by: Reviewer = None) -> None:
    """Answer reviews in the terminal, or from a script with claim, answer and release."""
    if context.invoked_subcommand is not None:
        return
    from razbor import Client

    name = task and arg.task_name(task)
    with Client() as client:
        answered: list[Review] = []
        while claimed := client.reviews.claim(by or getpass.getuser(), name):
            if not _work_on(client, claimed[0], answered):
                break
        queue = client.reviews.depth(name)
        say(f"{len(answered):,} answered; {queue.waiting:,} waiting, {queue.held:,} of them held by others.")


def _work_on(client: "Client", current: "Review", answered: list["Review"]) -> bool:
    """Ask until the review is settled. False means that the person wants to stop."""
    shown = _SHOWN_OPTIONS
    while True:
        _show(current, shown)
        try:
            typed = input(f"[{_HINT}] > ").strip()
        except (EOFError, KeyboardInterrupt):
            typed = "/quit"
        try:
            if typed == "/quit":
                client.reviews.release(current.id, current.token)
            elif typed == "/skip":
                client.reviews.skip(current.id, current.token)
            elif typed == "/all":
                shown = len(current.options)
                continue
            elif typed == "/undo" and answered:
                last = answered.pop()
                client.reviews.release(current.id, current.token)
                current = client.reviews.undo(last.id, last.token)
                continue
            else:
                client.reviews.answer(current.id, current.token, _meant(current, typed))
                answered.append(current)
        except InputError as error:
            say(str(error))
            continue
        except ConflictError as error:
            say(str(error))
        return typed != "/quit"


def _numbered(review: "Review") -> bool:
    """Where keys are numbers themselves, a typed number must mean the key."""
    return not any(option.key.isdecimal() for option in review.options)


def _meant(review: "Review", typed: str) -> str:
    if not typed:
        if review.choice is None:
            raise InputError("The model's choice is not shown for this row, so type your own.")
        return review.options[0].key
    if _numbered(review) and typed.isdecimal() and 1 <= int(typed) <= len(review.options):
        return review.options[int(typed) - 1].key
    return typed


def _show(review: "Review", most: int) -> None:
    show(f"\n{review.task}, row {review.row_id or review.position}: {review.reason}\n\n{review.text}\n")
    for name, cell in review.columns.items():
        show(f"  {name}: {cell}")
    if review.question:
        show(review.question)
    options = review.options if review.choice is None else review.options[:most]
    for number, option in enumerate(options, start=1):
        share = "" if option.probability is None else percent(option.probability)
        words = "" if option.words == option.key else f"  {option.words}"
        show(f"{number if _numbered(review) else '':>3} {share:>6}  {option.key}{words}")


@review.command()
def claim(
    task: arg.TaskOption = None, by: Reviewer = None, count: Annotated[int, typer.Option()] = 1
) -> None:
    """Take the next reviews under a lease, and print each as a line of JSON."""
    from razbor import Client

    with Client() as client:
        for claimed in client.reviews.claim(by or getpass.getuser(), task and arg.task_name(task), count):
            print(claimed.model_dump_json())


@review.command()
def answer(review_id: int, answer: str, token: Token) -> None:
    """Answer a claimed review with an option's key or words, or `none`."""
    from razbor import Client

    with Client() as client:
        say(f"Review {review_id}: {client.reviews.answer(review_id, token, answer)}.")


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
        str | None, typer.Argument(help="The right answer; leave it out to ask for a review.")
    ] = None,
    task: arg.TaskOption = None,
    job: InJob = None,
    position: AtPosition = None,
    by: Reviewer = None,
) -> None:
    """Send back a misrouted row, with the right answer or for review."""
    from razbor import Client

    name = task and arg.task_name(task)
    with Client() as client:
        event = client.correct(
            row_id, answer, by=by or getpass.getuser(), task=name, job=job, position=position
        )
    say(
        f"Row {row_id} of job {event.job} {f'has the answer {event.answer}' if event.answer else 'is in review'}."
    )


@app.command()
def history(
    row_id: RowId, task: arg.TaskOption = None, job: InJob = None, position: AtPosition = None
) -> None:
    """Show what happened to a row, and who did it."""
    from razbor import Client

    with Client() as client:
        events = client.history(row_id, task=task and arg.task_name(task), job=job, position=position)
    show_table(
        ("time", "event", "answer", "choice", "reason", "by"),
        [
            (
                f"{event.at.astimezone():%Y-%m-%d %H:%M:%S}",
                event.type,
                event.answer,
                event.choice,
                event.reason,
                event.by,
            )
            for event in events
        ],
    )
