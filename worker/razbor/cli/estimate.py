"""estimate."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from razbor.cli import arguments as arg
from razbor.cli.learning import tell_labels
from razbor.cli.report import PageLanguage, check_page_name, show_lines, write_page
from razbor.cli.terminal import activity, percent, say, show, show_table

if TYPE_CHECKING:
    from razbor.contracts.estimate import Estimate
    from razbor.contracts.language import Translator

app = typer.Typer()

_SEVERAL = "A Hub id, a folder or `none`. Give it several times to compare."


@app.command()
def estimate(
    file: arg.InputFile,
    task: arg.OneTask,
    volume: Annotated[int | None, typer.Option(min=1, help="Requests a month. [default: 1000]")] = None,
    seconds: Annotated[float | None, typer.Option(help="A person's time on one. [default: 60]")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also write an HTML page for a manager.")
    ] = None,
    language: PageLanguage = "en",
    as_json: arg.AsJson = False,
    model: Annotated[list[str] | None, typer.Option(help=_SEVERAL)] = None,
    embedder: Annotated[list[str] | None, typer.Option(help=_SEVERAL)] = None,
    max_error: arg.MaxError = None,
    skip_unknown: arg.SkipUnknown = False,
    id_column: arg.IdColumn = None,
    text_column: arg.TextColumn = None,
    label_column: arg.LabelColumn = None,
    date_column: arg.DateColumn = None,
    sheet: arg.Sheet = None,
) -> None:
    """Show how much a task would decide alone after learning a labelled file. Nothing is stored."""
    from razbor.client import estimating
    from razbor.client.models import definition
    from razbor.contracts.estimate import USUAL_SECONDS, USUAL_VOLUME
    from razbor.contracts.settings import Settings
    from razbor.pipeline.learning.estimating import check_estimable

    check_page_name(output)
    defined = definition(arg.given_task(task), Settings.load())
    check_estimable(defined)
    rows = arg.table(
        defined.column_names, file, id_column, text_column, sheet, label_column, date_column, labelled=True
    )
    with activity("Estimating..."):
        found = estimating.estimate(
            defined if max_error is None else defined.with_rule(max_error=max_error),
            rows,
            models=model or (),
            embedders=embedder or (),
            volume=volume or USUAL_VOLUME,
            seconds=USUAL_SECONDS if seconds is None else seconds,
            skip_unknown=skip_unknown,
        )
    tell_labels({own.name or "": own.imported for own in found.questions}, stored=False)
    print(found.model_dump_json(indent=2)) if as_json else _show(found)
    if volume is None or seconds is None:
        say("For your own hours, give --volume (requests a month) and --seconds (a person's time on one).")
    if output is not None:
        from razbor.reports.page import estimate_page

        write_page(output, estimate_page(found, language))


def _show(found: "Estimate") -> None:
    from razbor.contracts.language import Translator
    from razbor.reports import saving
    from razbor.reports.rates import heading_of, lines_of

    t, columns = Translator("en"), saving.columns_of(found)
    show(f"{found.task}: {found.labels:,} labelled requests, model {found.model}, embedder {found.embedder}")
    show(f"\n{saving.headline(t, found)}\n{saving.workload(t, found.workload)}")
    for caution in saving.cautions(t, found):
        show(caution)
    show_lines(
        ["Sure enough to accept", *(heading_of(t, own) for own in columns)],
        lines_of(t, columns),
        [
            ["After audits", *[""] * len(columns)],
            ["  accepted at first", *(percent(own.at_first.alone) for own in columns)],
            ["  accepted later", *(percent(own.later.alone) for own in columns)],
            ["  hours saved a month", *(saving.hours(t, own.later.hours) for own in columns)],
        ],
    )
    _show_growth(t, found)
    _show_worst(found)
    _show_comparison(t, found)
    show("\n" + "\n".join(saving.assumptions(t, found.as_written)))


def _show_growth(t: "Translator", found: "Estimate") -> None:
    from razbor.reports.rates import growth_lines, heading_of

    if growth := growth_lines(t, found.growth):
        sizes = " → ".join(f"{own.labels:,}" for own in found.growth)
        show("")
        show_table(
            (
                f"With {sizes} labels" + ", and no model" * found.uses_model,
                *(heading_of(t, own) for own in found.rates),
            ),
            [
                (title, *(" → ".join(t.percent(share, 0) for share in own) for own in by_rate))
                for title, lines in growth
                for by_rate in [zip(*(line.shares for line in lines), strict=True)]
            ],
        )


def _show_worst(found: "Estimate") -> None:
    for question in found.questions:
        if question.worst_options:
            of = f" of {question.name}" if question.name else ""
            show(
                f"\nThe worst options{of}, where {percent(question.accuracy)} of all first guesses are right:"
            )
        for own in question.worst_options:
            show(f"  {own.title or own.option}")
            show(
                f"    {own.right:.0%} of {own.rows:,} right; most often taken for: {own.taken_for or 'none'}"
            )


def _show_comparison(t: "Translator", found: "Estimate") -> None:
    from razbor.reports.rates import heading_of
    from razbor.reports.saving import speed_of

    if found.comparison:
        show("\nOn the same labels. The figures above are of the first line. A few points may be chance.")
        show_table(
            ("model", "embedder", *(heading_of(t, own) for own in found.rates), "accuracy", "speed"),
            [
                (
                    own.model,
                    own.embedder,
                    *(percent(rate.accepted) for rate in own.rates),
                    percent(own.accuracy),
                    speed_of(t, own),
                )
                for own in found.comparison
            ],
        )
