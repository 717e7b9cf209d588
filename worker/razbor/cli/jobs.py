"""classify, submit, export, cancel, retry."""

import hashlib
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from razbor.cli import arguments as arg
from razbor.cli.learning import catch_up, learn_from
from razbor.cli.status import job_summary
from razbor.cli.terminal import progress, say
from razbor.cli.versions import run_of

if TYPE_CHECKING:
    from razbor import Client, Job

app = typer.Typer()

DONE_WITH_FAILED_ROWS = 3


@app.command()
def classify(
    file: arg.InputFile,
    task: arg.OneTask = None,
    output: arg.Output = None,
    labels: Annotated[Path | None, typer.Option(help="Labelled rows to learn from first.")] = None,
    model: arg.Model = None,
    option: arg.OptionFlags = None,
    question: arg.QuestionFlag = None,
    max_error: arg.MaxError = None,
    min_confidence: arg.MinConfidence = None,
    id_column: arg.IdColumn = None,
    text_column: arg.TextColumn = None,
    label_column: arg.LabelColumn = None,
    date_column: arg.DateColumn = None,
    skip_unknown: arg.SkipUnknown = False,
    sheet: arg.Sheet = None,
) -> None:
    """Do a whole job: submit, score, write the results. Run it again to resume."""
    from razbor import Client
    from razbor.files.writing import check_output
    from razbor.store.patience import despite_outages

    given = arg.given_task(task, option, question)
    if output is not None:
        registry = None if isinstance(given, str) or given.registry_file is None else given.registry_file.file
        check_output(
            output,
            [path for path in (file, labels, *map(Path, task or ()), registry) if path and path.is_file()],
        )
    with Client(own_workers=True) as client:
        usual = client.definitions.column_names(given)
        read = partial(arg.table, usual, file, id_column, text_column, sheet)
        names = read().names
        history = None
        if labels is not None:
            history = arg.table(
                usual, labels, None, text_column, None, label_column, date_column, labelled=True
            )
        run = run_of(client, given, model, min_confidence, max_error)
        if history is not None:
            learn_from(run, history, skip_unknown=skip_unknown)
        else:
            catch_up(client, run.version)
        key = _resume_key(file, run.name, run.version.version, run.version.registry, names, sheet)
        job = despite_outages(lambda: client.submit(run.version, read(), idempotency_key=key))
        despite_outages(run.publish)
        if output is not None:
            check_output(output, [], job.total)
        _wait(job, "Run the same command again to resume.")
        _finish(client, job, output)


@app.command()
def submit(
    file: arg.InputFile,
    task: arg.OneTask = None,
    key: Annotated[
        str | None, typer.Option("--idempotency-key", "--key", help="One key gives one job.")
    ] = None,
    lane: Annotated[Literal["interactive", "bulk"] | None, typer.Option(help="By default, by size.")] = None,
    model: arg.Model = None,
    option: arg.OptionFlags = None,
    question: arg.QuestionFlag = None,
    max_error: arg.MaxError = None,
    min_confidence: arg.MinConfidence = None,
    id_column: arg.IdColumn = None,
    text_column: arg.TextColumn = None,
    sheet: arg.Sheet = None,
) -> None:
    """Store a job for the workers, and print its number."""
    from razbor import Client

    given = arg.given_task(task, option, question)
    with Client(own_workers=False) as client:
        rows = arg.table(client.definitions.column_names(given), file, id_column, text_column, sheet)
        run = run_of(client, given, model, min_confidence, max_error)
        # By name, a repeat under the same key is the same content even if the task changed meanwhile.
        by_name = isinstance(given, str) and run.version.published
        job = client.submit(run.name if by_name else run.version, rows, idempotency_key=key, lane=lane)
        run.publish()
        print(job.id)
        say(f"Job {job.id} has {job.total:,} rows.")
        _mention_workers(client, job)


@app.command()
def export(
    job: arg.JobName,
    output: arg.Output = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait until workers have decided every row.")] = False,
    answer: arg.OneAnswer = None,
) -> None:
    """Write a job's rows with their results as they now stand."""
    from razbor import Client
    from razbor.files.writing import check_output

    wanted = arg.once("--answer", answer)
    if output is not None:
        check_output(output, [])
    with Client(own_workers=True) as client:
        found = arg.job_named(client, job)
        if wait:
            _wait(found, "The job is kept.")
        _finish(client, found, output, wanted)


@app.command()
def cancel(job: arg.JobName) -> None:
    """Cancel a job's rows that wait for a worker or for a person."""
    from razbor import Client

    with Client(own_workers=False) as client:
        found = arg.job_named(client, job)
        found.cancel()
        say(job_summary(found.status()))


@app.command()
def retry(job: arg.JobName) -> None:
    """Queue a job's failed and cancelled rows again."""
    from razbor import Client

    with Client(own_workers=False) as client:
        found = arg.job_named(client, job)
        count = found.retry()
        say(f"Job {found.id}: {count:,} rows queued again.")
        if count:
            _mention_workers(client, found)


def _resume_key(file: Path, *how: object) -> str:
    """The same file, read the same way under the same task version and registry, is the same job."""
    from razbor.client.definitions import file_digest

    digest = hashlib.sha256(ascii((file_digest(file), file.suffix.lower(), *how)).encode())
    return f"classify-{digest.hexdigest()[:32]}"


def _wait(job: "Job", after_interrupt: str) -> None:
    try:
        with progress(job.total) as update:
            job.wait(progress=update)
    except KeyboardInterrupt:
        say(f"Stopping job {job.id}. {after_interrupt}")
        raise


def _finish(client: "Client", job: "Job", output: Path | None, answer: str | None = None) -> None:
    from razbor.files.writing import json_line
    from razbor.store.patience import despite_outages

    if output is None:
        sys.stdout.buffer.writelines(
            json_line(cells, outcome) for cells, outcome in job.outcomes(answer=answer)
        )
        sys.stdout.flush()
    else:
        despite_outages(lambda: job.export(output, answer=answer))
    status = despite_outages(job.status)
    say(job_summary(status))
    for reason in job.failures():
        say(f"  failed: {reason}")
    if output is not None:
        say(f"The results{f' with the answer {answer}' if answer else ''} are in {output}.")
    if status.state == "cancelled":
        say(f"`razbor retry {job.id}` queues the cancelled rows again.")
    if status.reasons.get("uncalibrated") and not status.advice:
        (version,) = (own for own in client.versions(status.task) if own.version == status.version)
        if advice := client.report(version).task.advice:
            say(advice)
    if status.counts.get("failed"):
        raise typer.Exit(DONE_WITH_FAILED_ROWS)


def _mention_workers(client: "Client", job: "Job") -> None:
    if not client.workers():
        say(
            f"No worker is running. Start `razbor up` or `razbor worker`, or run `razbor export {job.id} --wait`."
        )
