"""Messages and progress go to standard error; results go to standard output."""

import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from razbor.kinds.stages import listening

# A citizen's text must not be able to drive the terminal.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_LOG_EVERY_SECONDS = 30
_LOG_NEW_STAGE_SECONDS, _LOG_SAME_STAGE_SECONDS = 10, 120


def harmless(text: str) -> str:
    return _CONTROL.sub(" ", text)


def say(message: str) -> None:
    print(harmless(message), file=sys.stderr)


def show(text: str) -> None:
    print(harmless(text))


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def show_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    cells = [list(header), *(["-" if cell is None else str(cell) for cell in row] for row in rows)]
    widths = [max(len(cell) for cell in column) for column in zip(*cells, strict=True)]
    for row in cells:
        show("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


@contextmanager
def activity(message: str) -> Iterator[None]:
    """For a wait of unknown length. Its stages show at once on a terminal, and now and then in a log."""
    title = message.removesuffix("...")
    if not sys.stderr.isatty():
        say(message)
        with listening(_StageLog(title)):
            yield
        return
    from rich.console import Console
    from rich.text import Text

    with (
        Console(stderr=True).status(Text(harmless(message))) as status,
        listening(lambda stage: status.update(Text(harmless(f"{title}: {stage}")))),
    ):
        yield


class _StageLog:
    def __init__(self, title: str) -> None:
        self._title, self._said, self._logged = title, "", time.monotonic()

    def __call__(self, stage: str) -> None:
        pause = _LOG_SAME_STAGE_SECONDS if stage == self._said else _LOG_NEW_STAGE_SECONDS
        if time.monotonic() - self._logged >= pause:
            self._said, self._logged = stage, time.monotonic()
            say(f"{self._title}: {stage}")


@contextmanager
def progress(total: int) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with the rows done: a bar on a terminal, and a line now and then in a log."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    pace = _Pace(total)
    if not sys.stderr.isatty():
        yield pace.log
        return
    with Progress(
        BarColumn(), TextColumn("{task.description}"), console=Console(stderr=True), transient=True
    ) as bar:
        task = bar.add_task("", total=total)
        yield lambda done: bar.update(task, completed=done, description=pace.describe(done))


class _Pace:
    """The rate counts from the first finished rows, since loading the model comes before them."""

    def __init__(self, total: int) -> None:
        self._total = total
        self._done_before: int | None = None
        self._first: tuple[float, int] | None = None
        self._logged = time.monotonic()

    def describe(self, done: int) -> str:
        if self._done_before is None:
            self._done_before = done
        if self._first is None and done > self._done_before:
            self._first = time.monotonic(), done
        counted = f"{done:,} of {self._total:,} rows"
        if self._first is None or done <= self._first[1]:
            return f"{counted}, {'starting' if self._first else 'waiting for the model'}"
        rate = (done - self._first[1]) / (time.monotonic() - self._first[0])
        return (
            f"{counted}, {rate:,.1f} a second, {timedelta(seconds=round((self._total - done) / rate))} left"
        )

    def log(self, done: int) -> None:
        line = self.describe(done)
        if time.monotonic() - self._logged >= _LOG_EVERY_SECONDS:
            self._logged = time.monotonic()
            say(line)
