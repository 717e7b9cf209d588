"""From a model's name to a pinned revision, and from that to files on disk. No model library is imported."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from razbor.contracts.errors import ModelError
from razbor.contracts.model import DEFAULT_EMBEDDER, LOGPROBS, NAME_ENCODER, NO_MODEL, ModelRef
from razbor.scoring.checkpoints.digest import digest
from razbor.scoring.checkpoints.families import (
    CheckpointError,
    Listing,
    check_base,
    check_embedder,
    check_names,
    family,
)
from razbor.scoring.checkpoints.seen import Seen, seen_by

KNOWN_SCORERS = (
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1",
    "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli",
)
KNOWN_EMBEDDERS = (DEFAULT_EMBEDDER,)
KNOWN_NAME_ENCODERS = (NAME_ENCODER.name,)
KNOWN_BASES = (DEFAULT_EMBEDDER, "answerdotai/ModernBERT-base")
# Where `pull` puts the embedder, inside the model's folder.
PULLED_EMBEDDER = "embedder"


def resolve(model: str) -> ModelRef:
    """Pin a Hub id, id@revision or folder that razbor can score with. Downloads no weights."""
    with explained(model, KNOWN_SCORERS):
        return pin(model, family)[0]


def resolve_embedder(model: str) -> ModelRef:
    if model == NO_MODEL.name:
        return NO_MODEL
    with explained(model, KNOWN_EMBEDDERS):
        return pin(model, check_embedder)[0]


def resolve_base(model: str) -> ModelRef:
    with explained(model, KNOWN_BASES):
        return pin(model, check_base)[0]


def resolve_names(model: str) -> ModelRef:
    if model in (NAME_ENCODER.name, str(NAME_ENCODER)):
        return NAME_ENCODER
    with explained(model, KNOWN_NAME_ENCODERS):
        return pin(model, check_names)[0]


def embedder_for(model: ModelRef, setting: str) -> str:
    """Unless another is asked for, the embedder that was pulled with the model, which needs no network."""
    pulled = Path(model.name, PULLED_EMBEDDER)
    return str(pulled) if setting == DEFAULT_EMBEDDER and model.is_folder and pulled.is_dir() else setting


def seen(ref: ModelRef) -> Seen | None:
    if ref in (LOGPROBS, NO_MODEL):
        return None
    folder = fetch(ref)
    with explained(ref.name, KNOWN_SCORERS):
        return seen_by(folder)


def fetch(ref: ModelRef) -> Path:
    """The folder that holds exactly this revision, downloaded if need be."""
    if ref == NAME_ENCODER:
        return Path(__file__).parents[1] / "names" / "weights"
    with explained(ref.name, KNOWN_SCORERS):
        if ref.is_folder:
            return _unchanged(ref)
        from razbor.scoring.checkpoints import hub

        return hub.download(ref.name, ref.revision)


@contextmanager
def explained(model: str, known: tuple[str, ...]) -> Iterator[None]:
    try:
        yield
    except (CheckpointError, OSError) as error:
        raise ModelError(
            f"Model {model} cannot be loaded: {error}. "
            f"Name a folder with a complete checkpoint, or a model known to work: {', '.join(known)}."
        ) from error


def pin(model: str, check: Callable[[Listing], object]) -> tuple[ModelRef, Listing]:
    name, revision = model, ""
    if "@" in model and not _path_of(model).is_dir():
        name, _, revision = model.rpartition("@")
    if not name:
        raise CheckpointError("its name is empty")
    folder = _path_of(name)
    if folder.is_dir() or name.startswith(("/", ".", "~")):
        check(listing := Listing.of(_existing(folder)))
        ref = ModelRef(str(folder.resolve()), revision or digest(folder))
        if revision:
            _unchanged(ref)
        return ref, listing
    from razbor.scoring.checkpoints import hub

    commit, listing = hub.look_up(name, revision or "main")
    check(listing)
    return ModelRef(name, commit), listing


def _path_of(name: str) -> Path:
    # Path.expanduser raises RuntimeError for the home of a user who does not exist.
    return Path(os.path.expanduser(name))  # noqa: PTH111


def _existing(folder: Path) -> Path:
    if not folder.is_dir():
        raise CheckpointError("there is no such folder on this machine")
    return folder


def _unchanged(ref: ModelRef) -> Path:
    folder = _existing(Path(ref.name))
    if (now := digest(folder)) != ref.revision:
        raise ModelError(
            f"Model {ref.name} has changed: it was pinned at {ref.revision} and is now {now}. "
            "Put the old files back, or submit the job again to use the new ones."
        )
    return folder
