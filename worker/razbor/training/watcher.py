"""How a long run tells its caller what it is doing."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass


@dataclass(frozen=True)
class Watcher:
    say: Callable[[str], None]
    # Given the rows to do, it yields a function to call with the rows done.
    progress: Callable[[int], AbstractContextManager[Callable[[int], None]]]


SILENT = Watcher(lambda _message: None, lambda _rows: nullcontext(lambda _done: None))
