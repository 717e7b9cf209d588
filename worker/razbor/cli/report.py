"""report."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from razbor.cli import arguments as arg
from razbor.cli.learning import catch_up
from razbor.cli.terminal import percent, say, show, show_table
from razbor.contracts.errors import InputError, RazborError

if TYPE_CHECKING:
    from razbor.contracts.overview import TaskStatus
    from razbor.contracts.report import Flags, Quality, Report
    from razbor.reports.rates import Line

app = typer.Typer()

_BUDGETS = (0.05, 0.1, 0.2, 0.5)
_OPTIONS_SHOWN = 15
_CONFUSIONS_SHOWN = 5

PageLanguage = Annotated[Literal["en", "ru"], typer.Option(help="The page's language.")]


@app.command()
def report(
    task: arg.TaskArgument,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also write an HTML page with pictures.")
    ] = None,
    language: PageLanguage = "en",
    as_json: arg.AsJson = False,
) -> None:
    """Show how well a task is decided: out of fold on its labels, and by live audits."""
    from razbor import Client

    check_page_name(output)
    name = arg.task_name(task)
    with Client(own_workers=True) as client:
        # A failed fit is part of the report, as its advice. Any other cause stops the next line too.
        with suppress(RazborError):
            catch_up(client, name)
        found = client.report(name)
    print(found.model_dump_json(indent=2)) if as_json else _show(found)
    if output is not None:
        from razbor.reports.page import report_page

        write_page(output, report_page(found, language))


def check_page_name(output: Path | None) -> None:
    """Before the wait, and not after it."""
    if output is not None and output.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter("the page's name must end in .html. For JSON, use --json.")
    if output is not None and not output.parent.is_dir():
        raise InputError(f"There is no folder {output.parent} for the page. Make it, or name another.")


def write_page(output: Path, page: str) -> None:
    from razbor.files.blame import about_file

    with about_file(str(output)):
        output.write_text(page, encoding="utf-8")
    say(f"The page is in {output}.")


def show_lines(header: Sequence[str], lines: "Sequence[Line]", below: Sequence[Sequence[str]] = ()) -> None:
    shares = [("  " * (1 + bool(own.part_of)) + own.title, *map(percent, own.shares)) for own in lines]
    show("")
    show_table(header, [*shares, *below])


def _show_rates(report: "Report") -> None:
    from razbor.contracts.language import Translator
    from razbor.reports.rates import heading_of, lines_of

    if rates := report.rates:
        t = Translator("en")
        show_lines(["Accepted, before audits", *(heading_of(t, own) for own in rates)], lines_of(t, rates))


def _show(report: "Report") -> None:
    task = report.task
    show(f"{task.name}, version {task.version}, {task.model}")
    if report.questions is None:
        _show_question(report)
        return
    show(
        f"Of the newest {task.recent_rows:,} rows, {percent(task.decided_alone)} needed nobody, and "
        f"{percent(task.filled)} of their fields were filled alone."
    )
    _show_rates(report)
    for name, own in report.questions.items():
        show(f"\n== {name} ==")
        _show_question(own)


def _show_question(report: "Report") -> None:
    task, calibration = report.task, report.calibration
    show(f"Labels: {task.labels:,}, of which {task.fair_labels:,} are a fair sample.")
    if calibration is not None:
        threshold = "" if task.threshold is None else f", threshold {task.threshold:.3f}"
        show(f"Calibration {calibration.number} ({calibration.method}){threshold}.")
        for what, names in (("questions", calibration.informed_by), ("columns", calibration.reads)):
            if names:
                show(f"Helped by the {what}: {', '.join(names)}.")
        if task.question is None:
            _show_rates(report)
        if calibration.levels:
            show("")
            show_table(
                ("level", "threshold", "rows that reach it"),
                [(own.level, f"{own.threshold:.3f}", percent(own.reached)) for own in calibration.levels],
            )
        if calibration.quality is not None:
            _show_quality(task, calibration.quality, calibration.unreliable)
    show(f"\nLive: {percent(task.decided_alone)} of the newest {task.recent_rows:,} rows were decided alone.")
    audited = f"{task.audit_errors:,} of {task.audits:,} wrong, {_judged(task, task.audited_error)}"
    show(f"Audits: {audited if task.audits else 'none answered yet'}.")
    if task.advice:
        show(f"\n{task.advice}")


def _judged(task: "TaskStatus", error: float | None) -> str:
    return percent(error) + (" (over the target)" if task.exceeds_target(error) else "")


def _flags(own: "Flags") -> tuple[object, ...]:
    ecarb = (own.budget.ecarb, own.budget.ceiling) if own.budget else (None, None)
    return (
        own.field or own.scope,
        f"{own.wrong:,} of {own.rows:,}",
        *(None if value is None else f"{value:.3f}" for value in (own.ece, own.auc)),
        percent(own.precision),
        percent(own.recall),
        *(None if value is None else f"{value:.2f}" for value in ecarb),
    )


def _show_quality(task: "TaskStatus", quality: "Quality", unreliable: list[str]) -> None:
    show(f"\nOut of fold, on {quality.rows:,} labels{'' if quality.fair else ' that are no fair sample'}:")
    show(f"Accuracy {percent(quality.accuracy)}, ECE {quality.ece:.3f}, AURC {quality.aurc:.3f}.")
    error = f" with an error of {_judged(task, quality.accepted_error)}" if quality.accepted else ""
    target = f"; the target is {percent(task.max_error)}" if task.max_error else ""
    show(f"Accepted: {percent(quality.accepted)}{error}{target}.")
    if budgets := [point for point in quality.budgets if point.budget in _BUDGETS]:
        show("")
        show_table(
            ("review budget", "errors caught", "ECARB", "ceiling"),
            [
                (f"{at.budget:.0%}", percent(at.caught), f"{at.ecarb:.2f}", f"{at.ceiling:.2f}")
                for at in budgets
            ],
        )
    if quality.flags:
        show("\nA value is flagged under a confidence of 0.5. ECARB is at a review budget of 20%.")
        show_table(
            ("", "wrong", "ECE", "ROC AUC", "precision", "recall", "ECARB", "ceiling"),
            list(map(_flags, quality.flags)),
        )
    if accepted := [own for own in quality.worst_options if own.accepted]:
        show("")
        show_table(
            ("option", "accepted", "wrong", "error", ""),
            [
                (
                    own.path or own.option,
                    own.accepted,
                    own.errors,
                    _judged(task, own.error),
                    "not accepted alone" * (own.option in unreliable),
                )
                for own in accepted[:_OPTIONS_SHOWN]
            ],
        )
        if len(accepted) > _OPTIONS_SHOWN:
            show(
                f"and {len(accepted) - _OPTIONS_SHOWN} more with no higher error; -o and --json have them all."
            )
    if quality.confusions:
        paths = quality.paths
        show("")
        show_table(
            ("right answer", "confused with", "rows"),
            [
                (paths.get(pair.answer, pair.answer), paths.get(pair.choice, pair.choice), pair.rows)
                for pair in quality.confusions[:_CONFUSIONS_SHOWN]
            ],
        )
