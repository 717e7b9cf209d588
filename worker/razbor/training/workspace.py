"""The output folder while training is under way: what a killed run needs to go on."""

import fcntl
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel

from razbor.contracts.errors import ConflictError, InputError
from razbor.files.writing import complete_or_absent
from razbor.training.splits import Split

UNFINISHED = "unfinished"


class Plan(BaseModel):
    """`terms` are all that must stay the same for a run to be resumed, beside the rows in `splits`."""

    terms: dict[str, str]
    splits: dict[str, Split]


@contextmanager
def workspace(output: Path) -> Iterator[Path]:
    """A folder inside `output` that this process alone may use. It is removed once training has ended well."""
    folder = output / UNFINISHED
    if not folder.is_dir() and output.is_dir() and any(output.iterdir()):
        raise ConflictError(f"{output} is not empty, and holds no unfinished training. Name a new folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ConflictError(f"Another command is training in {output}. Wait for it.") from None
            yield folder
            shutil.rmtree(folder)
    except OSError as error:
        raise InputError(f"{output} cannot be written: {error}. Put that right, and run again.") from error


def settle(folder: Path, terms: dict[str, str], new_splits: Callable[[], dict[str, Split]]) -> Plan:
    """The plan of the run that is under way in `folder`, or else a new one."""
    path = folder / "plan.json"
    if not state_file(folder).exists():
        write_whole(path, Plan(terms=terms, splits=new_splits()).model_dump_json().encode())
    plan = Plan.model_validate_json(path.read_bytes())
    if changed := [name for name in terms if plan.terms.get(name) != terms[name]]:
        raise mismatch(folder, f"another {changed[0]}")
    return plan


def mismatch(folder: Path, what: str) -> ConflictError:
    return ConflictError(
        f"The unfinished training in {folder.parent} began with {what}. "
        "Repeat the first command to resume it, or delete the folder to start afresh."
    )


def state_file(folder: Path) -> Path:
    return folder / "state.safetensors"


def write_whole(path: Path, content: bytes) -> None:
    """A kill or a power cut leaves the old file or the new one."""
    with complete_or_absent(path) as draft:
        draft.write_bytes(content)
