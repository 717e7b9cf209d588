"""explain."""

from typing import TYPE_CHECKING, Annotated

import typer

from razbor.cli import arguments as arg
from razbor.cli.doubts import one_line
from razbor.cli.reviews import AtPosition, InJob, OneQuestion, RowId
from razbor.cli.terminal import show, show_table

if TYPE_CHECKING:
    from razbor.contracts.explanation import QuestionExplanation

app = typer.Typer()

_OTHERS_SHOWN = 4


@app.command()
def explain(
    row_id: RowId,
    task: arg.OneTask = None,
    job: InJob = None,
    position: AtPosition = None,
    question: OneQuestion = None,
    no_words: Annotated[
        bool, typer.Option("--no-words", help="Weigh no words, and so load no model.")
    ] = False,
    as_json: arg.AsJson = False,
) -> None:
    """Show why a row got its answer: its threshold, the nearest labelled texts and the weightiest words."""
    from razbor import Client

    name = arg.task_filter(task)
    with Client(own_workers=False) as client:
        found = client.explain(
            row_id, task=name, job=job, position=position, question=question, words=not no_words
        )
    if as_json:
        print(found.model_dump_json(indent=2))
        return
    show(f"Row {found.id} of job {found.job}, task {found.task}: {one_line(found.text, 300)}")
    for own in found.questions:
        _show_decision(own)
        _show_evidence(own)


def _show_decision(own: "QuestionExplanation") -> None:
    answer = f"the answer is {own.answer}" if own.answer else "no answer yet"
    show(f"\n{own.question or 'Status'}: {own.status}, {answer}.\n{own.why}")
    if not own.checks:
        return
    calibration = "no calibration" if own.calibration is None else f"calibration {own.calibration}"
    pool = f" The threshold is that of the rows in `{own.pool}`." if own.pool else ""
    show(f"Decided under {own.rule}, with {calibration}.{pool}\n")
    show_table(
        ("level", "confidence", "threshold", "cleared", "choice"),
        [
            (
                check.level,
                f"{check.confidence:.3f}",
                None if check.threshold is None else f"{check.threshold:.3f}",
                None if check.threshold is None else "yes" if check.cleared else "no",
                one_line(check.title or check.answer or str(own.choice), 100),
            )
            for check in own.checks
        ],
    )
    shares = sorted((own.probabilities or {}).items(), key=lambda pair: -pair[1])[:_OTHERS_SHOWN]
    if shares:
        show(f"\nLikeliest: {', '.join(f'{key} {share:.3f}' for key, share in shares)}")
    if own.fields:
        show("")
        show_table(
            ("field", "confidence", "value"),
            [
                (name, field.confidence and f"{field.confidence:.3f}", one_line(str(field.value)))
                for name, field in sorted(own.fields.items(), key=lambda pair: pair[1].confidence or 0)
            ],
        )


def _show_evidence(own: "QuestionExplanation") -> None:
    for title, words in (("Words for", own.words_for), ("Words against", own.words_against)):
        if words:
            show(f"{title}: {', '.join(f'{one_line(word.words)} {word.weight:+.1f}' for word in words)}")
    if own.nearest:
        show("\nNearest labelled texts:")
        show_table(
            ("likeness", "answer", "text"),
            [
                (f"{near.likeness:.2f}", one_line(near.title or near.answer), one_line(near.text, 90))
                for near in own.nearest
            ],
        )
    for note in own.notes:
        show(note)
