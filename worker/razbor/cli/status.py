"""status."""

from typing import TYPE_CHECKING, Annotated

import typer

from razbor.cli import arguments as arg
from razbor.cli.terminal import percent, show, show_table

if TYPE_CHECKING:
    from razbor.contracts.job import JobStatus
    from razbor.contracts.overview import Overview
    from razbor.contracts.result import Status

app = typer.Typer()

_COUNTED: "tuple[Status, ...]" = ("queued", "accepted", "review", "reviewed", "failed", "cancelled")


@app.command()
def status(
    job: Annotated[str | None, typer.Argument(help="A job's number or idempotency key.")] = None,
    as_json: arg.AsJson = False,
) -> None:
    """Show one job, or jobs, tasks, reviews, workers and rejected messages."""
    from razbor import Client

    with Client(own_workers=False) as client:
        if job is None:
            overview = client.status()
            print(overview.model_dump_json(indent=2)) if as_json else _show_overview(overview)
        else:
            found = arg.job_named(client, job).status()
            print(found.model_dump_json(indent=2)) if as_json else show(job_summary(found))


def job_summary(job: "JobStatus") -> str:
    why = ", ".join(f"{count:,} {reason}" for reason, count in job.reasons.items())
    counted = _counted(job.counts, f" ({'their open questions: ' * bool(job.questions)}{why})")
    of_form = ""
    if job.questions and job.filled is not None:
        of_form = (
            f"\n{percent(job.filled)} of the fields were filled alone, "
            f"and {percent(job.decided_alone)} of the rows needed nobody."
        )
        of_form += "".join(f"\n  {name}: {_counted(counts)}" for name, counts in job.questions.items())
    blocked = f"\nWorkers cannot go on: {job.error}" if job.error else ""
    blocked += f"\n{job.advice}" if job.advice else ""
    return f"Job {job.id} ({job.task}, {job.state}), {job.total:,} rows: {counted}.{of_form}{blocked}"


def _counted(counts: "dict[Status, int]", why: str = "") -> str:
    names = (name for name in _COUNTED if name in counts)
    return (
        ", ".join(f"{counts[name]:,} {f'in review{why}' if name == 'review' else name}" for name in names)
        or "none"
    )


def _show_overview(overview: "Overview") -> None:
    if overview.jobs:
        show_table(
            ("job", "task", "lane", "state", "rows", *_COUNTED),
            [
                (
                    job.id,
                    job.task,
                    job.lane,
                    job.state,
                    job.total,
                    *(job.counts.get(name, 0) for name in _COUNTED),
                )
                for job in overview.jobs
            ],
        )
    else:
        show("No jobs yet.")
    for job in overview.jobs:
        if job.error:
            show(f"Job {job.id} cannot go on: {job.error}")
        if job.advice:
            show(f"Job {job.id}: {job.advice}")
    if overview.tasks:
        show("")
        show_table(
            (
                "task",
                "version",
                "labels",
                "fair",
                "calibration",
                "threshold",
                "decided alone",
                "audits wrong",
            ),
            [
                (
                    task.name if task.question is None else f"- {task.question}",
                    task.version,
                    task.labels,
                    task.fair_labels,
                    task.calibration,
                    None if task.threshold is None else f"{task.threshold:.3f}",
                    percent(task.decided_alone),
                    f"{task.audit_errors} of {task.audits}",
                )
                for whole in overview.tasks
                for task in (whole, *(whole.questions or {}).values())
            ],
        )
    for task in overview.tasks:
        if task.questions and task.filled is not None:
            show(f"{task.name}: {percent(task.filled)} of the fields were filled alone.")
        if task.advice:
            show(f"{task.name}: {task.advice}")
    queue = overview.reviews
    since = f", the oldest since {queue.oldest.astimezone():%Y-%m-%d %H:%M}" if queue.oldest else ""
    show(f"\nReviews: {queue.waiting:,} waiting, {queue.urgent:,} urgent, {queue.held:,} held{since}.")
    workers = ", ".join(f"{worker.name} ({worker.processes})" for worker in overview.workers)
    show(f"Workers: {workers or 'none running'}.")
    for message in overview.rejected_messages:
        key = f"key {message.idempotency_key!r}" if message.idempotency_key else "no key"
        show(f"Rejected message, {message.received_at.astimezone():%Y-%m-%d %H:%M}, {key}: {message.error}")
