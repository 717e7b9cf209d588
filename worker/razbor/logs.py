"""Log events: a stable name and a few fields. No citizen's text gets in, not even through an exception."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime
from typing import Any

from razbor.contracts.errors import RazborError

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime", "data", "color_message"}
# These put whole messages and exception texts into their arguments.
_QUOTING = ("celery.app.trace", "celery.worker.consumer", "celery.worker.request", "celery.worker.strategy")


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    quoting = record.name.startswith(_QUOTING)
    fields: dict[str, Any] = {"event": str(record.msg).partition("\n")[0] if quoting else record.getMessage()}
    if fields["event"].startswith("%s"):
        # The message itself is among the arguments, which are not shown.
        fields["event"] = f"{record.module}.{record.funcName}"
    fields |= {name: value for name, value in vars(record).items() if name not in _STANDARD}
    if record.exc_info and record.exc_info[1] is not None:
        _, error, trace = record.exc_info
        if not isinstance(error, RazborError):
            # Some libraries repeat the exception in the message.
            fields["event"] = str(record.msg).partition("\n")[0]
        fields["error"] = str(error) if isinstance(error, RazborError) else type(error).__name__
        fields["trace"] = [f"{frame.f_code.co_filename}:{line}" for frame, line in traceback.walk_tb(trace)]
    return fields


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        head = {"time": time, "level": record.levelname.lower(), "logger": record.name, "pid": record.process}
        return json.dumps(head | _fields(record), ensure_ascii=False, default=str)


class _Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _fields(record)
        return " ".join([fields.pop("event"), *(f"{name}={value}" for name, value in fields.items())])


class _CurrentStderr(logging.StreamHandler):  # type: ignore[type-arg]
    """A progress bar replaces sys.stderr while it is shown."""

    def emit(self, record: logging.LogRecord) -> None:
        self.stream = sys.stderr
        super().emit(record)


def configure(*, as_json: bool, level: int = logging.INFO) -> None:
    """Write razbor's events from `level` up, and other libraries' warnings, to standard error."""
    handler = _CurrentStderr()
    handler.setFormatter(_Json() if as_json else _Plain())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("razbor").setLevel(level)
    logging.captureWarnings(True)
