"""Copies a model into a folder that needs no network, converting what razbor does not read as it is."""

import shutil
from pathlib import Path

from razbor.contracts.errors import ConflictError
from razbor.scoring.checkpoints import hub, locate
from razbor.scoring.checkpoints.families import (
    FILE_PATTERNS,
    HEAD,
    WEIGHTS,
    CheckpointError,
    Listing,
    check_readable,
    config_name,
    refuse_code,
)

SOURCE = "pulled-from.txt"
PICKLED_WEIGHTS = ("pytorch_model*.bin", "pytorch_model.bin.index.json")
PICKLED_HEAD = "head.pt"
SLOW_TOKENIZERS = ("vocab.txt", "spiece.model", "sentencepiece.bpe.model", "spm.model", "tokenizer.model")


def pull(model: str, target: Path) -> Listing:
    """Safe to run again: it finishes a pull that was cut short, and leaves a finished one alone."""
    with locate.explained(model, locate.KNOWN_SCORERS):
        ref, listing = locate.pin(model, refuse_code)
        config = config_name(listing.files)
        _check_free(target, str(ref))
        if not (target / config).exists():
            patterns = (*FILE_PATTERNS, *_to_convert(listing))
            source = Path(ref.name) if ref.is_folder else hub.download(ref.name, ref.revision, patterns)
            target.mkdir(parents=True, exist_ok=True)
            (target / SOURCE).write_text(str(ref), encoding="utf-8")
            _fill(source, target, listing)
            # safetensors writes for the owner alone, and workers may run as another user.
            for weights in target.glob("*.safetensors"):
                shutil.copymode(target / SOURCE, weights)
            check_readable(Listing({config, *Listing.names_in(target)}, listing.config))
            # Last, because a folder with a config passes for a model.
            shutil.copyfile(source / config, target / config)
        return Listing.of(target)


def _check_free(target: Path, source: str) -> None:
    ours = (target / SOURCE).exists() and (target / SOURCE).read_text(encoding="utf-8") == source
    if not ours and target.exists() and any(target.iterdir()):
        # Jobs are pinned to a folder's content, so replacing it would stop them.
        raise ConflictError(f"{target} is not empty, and does not hold {source}. Name a new folder.")


def _to_convert(listing: Listing) -> list[str]:
    wanted = [] if any(name in listing.files for name in WEIGHTS) else [*PICKLED_WEIGHTS]
    if HEAD not in listing.files and PICKLED_HEAD in listing.files:
        wanted.append(PICKLED_HEAD)
    return wanted if listing.has_tokenizer else [*wanted, *SLOW_TOKENIZERS]


def _fill(source: Path, target: Path, listing: Listing) -> None:
    for name in Listing.names_in(source) - {config_name(listing.files)}:
        if any(Path(name).match(pattern) for pattern in FILE_PATTERNS):
            (target / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(source / name, target / name)
    if not (wanted := _to_convert(listing)):
        return
    from razbor.scoring.checkpoints import conversion

    if PICKLED_WEIGHTS[0] in wanted:
        if not (pickles := sorted(source.glob(PICKLED_WEIGHTS[0]))):
            raise CheckpointError(f"it has neither {WEIGHTS[0]} nor pytorch_model.bin")
        conversion.convert_weights(pickles, target)
    if PICKLED_HEAD in wanted:
        conversion.convert_tensors(source / PICKLED_HEAD, target / HEAD)
    if not listing.has_tokenizer:
        conversion.convert_tokenizer(source, target)
