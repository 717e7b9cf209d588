"""The Hugging Face Hub and its cache on disk, with a deadline on finding out whether it answers."""

import queue
import threading
from pathlib import Path

import httpx2
from huggingface_hub import hf_hub_download, model_info, snapshot_download
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, RevisionNotFoundError

from razbor.scoring.checkpoints.families import FILE_PATTERNS, WEIGHTS, CheckpointError, Listing, config_name

DEADLINE_SECONDS = 6.0
# With a copy to fall back on, a closed network should not slow every command by the whole deadline.
CACHED_DEADLINE_SECONDS = 2.0

_HUB_ERRORS = (OSError, httpx2.HTTPError)


def look_up(name: str, revision: str) -> tuple[str, Listing]:
    """The commit that `revision` names and what it holds: by the Hub, or failing that by the cache."""
    cached = _cached(name, revision)
    if cached is None:
        return _ask(name, revision, DEADLINE_SECONDS)
    if cached.name == revision:
        return revision, Listing.of(cached)
    try:
        return _ask(name, revision, CACHED_DEADLINE_SECONDS)
    except CheckpointError:
        return cached.name, Listing.of(cached)


def download(name: str, commit: str, patterns: tuple[str, ...] = FILE_PATTERNS) -> Path:
    if cached := _cached(name, commit, patterns):
        return cached
    # A download may rightly take an hour, so the deadline goes on a small request before it.
    _ask(name, commit, DEADLINE_SECONDS)
    try:
        return Path(snapshot_download(name, revision=commit, allow_patterns=list(patterns)))
    except _HUB_ERRORS as error:
        raise CheckpointError(f"the download failed: {_cause(error)}") from error


def _cached(name: str, revision: str, patterns: tuple[str, ...] = FILE_PATTERNS) -> Path | None:
    try:
        folder = Path(
            snapshot_download(name, revision=revision, allow_patterns=list(patterns), local_files_only=True)
        )
    except HFValidationError as error:
        raise CheckpointError("it is neither a folder nor a Hub id") from error
    except FileNotFoundError:
        return None
    # `_ask` leaves a snapshot that holds only the config.
    return folder if any((folder / weights).exists() for weights in WEIGHTS) else None


def _ask(name: str, revision: str, seconds: float) -> tuple[str, Listing]:
    """In a thread, since the client's timeouts cover neither name look-ups nor its own retries."""
    answers: queue.SimpleQueue[tuple[str, Listing] | CheckpointError] = queue.SimpleQueue()

    def request() -> None:
        try:
            files = {file.rfilename for file in model_info(name, revision=revision).siblings or ()}
            # By the branch's name, so that the cache learns which commit it stands for.
            snapshot = Path(hf_hub_download(name, config_name(files), revision=revision)).parent
            answers.put((snapshot.name, Listing.of(snapshot, files)))
        except CheckpointError as error:
            answers.put(error)
        except (*_HUB_ERRORS, ValueError) as error:  # ValueError: a proxy's page in place of JSON
            answers.put(CheckpointError(_cause(error)))

    threading.Thread(target=request, daemon=True).start()
    try:
        answer = answers.get(timeout=seconds)
    except queue.Empty:
        raise CheckpointError(f"the Hugging Face Hub did not answer in {seconds:g} seconds") from None
    if isinstance(answer, CheckpointError):
        raise answer
    return answer


def _cause(error: Exception) -> str:
    if isinstance(error, RevisionNotFoundError):
        return "the Hugging Face Hub has no such revision of it"
    if not isinstance(error, HfHubHTTPError):
        return f"the Hugging Face Hub cannot be reached ({str(error).partition(chr(10))[0]})"
    status = error.response.status_code
    answered = f"the Hugging Face Hub answered {status} {error.response.reason_phrase}"
    if status in (401, 404):
        return f"{answered}: there is no such model, or it is private and needs HF_TOKEN"
    if status == 403:
        return f"{answered}: the model is gated and needs HF_TOKEN, or this network blocks it"
    return answered
