"""Which kind of checkpoint a set of files is, judged from their names and config.json alone."""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CONFIG = "config.json"
TOKENIZER = "tokenizer.json"
HEAD = "head.safetensors"
CALIBRATION = "calibration.json"
SENTENCE_CONFIG = "sentence_bert_config.json"
WEIGHTS = ("model.safetensors", "model.safetensors.index.json")

# All that is ever downloaded, and all that a folder's digest covers.
FILE_PATTERNS = (
    CONFIG,
    TOKENIZER,
    "tokenizer_config.json",
    "special_tokens_map.json",
    HEAD,
    CALIBRATION,
    SENTENCE_CONFIG,
    *WEIGHTS,
    "model-*-of-*.safetensors",
)


class CheckpointError(Exception):
    """The cause alone; `locate.explained` adds the model's name and the next step."""


@dataclass(frozen=True)
class Listing:
    files: Collection[str]
    config: Mapping[str, Any]

    @classmethod
    def of(cls, folder: Path, files: Collection[str] | None = None) -> "Listing":
        """`files` names those of a Hub repository of which `folder` holds only a part."""
        if files is None:
            files = {path.name for path in folder.iterdir() if path.is_file()}
        if CONFIG not in files:
            raise CheckpointError(f"it has no {CONFIG}")
        return cls(files, read_object(folder / CONFIG))

    @property
    def labels(self) -> dict[int, str]:
        """The outputs of a sequence classifier; none for any other architecture."""
        names = self.config.get("architectures") or ()
        if not any(name.endswith("ForSequenceClassification") for name in names):
            return {}
        return {int(index): str(label) for index, label in (self.config.get("id2label") or {}).items()}

    @property
    def entailment(self) -> int | None:
        return next((i for i, label in self.labels.items() if label.lower().startswith("entail")), None)


# The first that fits names a module of this package, which has `load(folder, precision) -> Scorer`.
FAMILIES: dict[str, Callable[[Listing], bool]] = {
    "ru_jev": lambda listing: HEAD in listing.files,
    "reranker": lambda listing: len(listing.labels) == 1,
    "nli": lambda listing: listing.entailment is not None,
}


def family(listing: Listing) -> str:
    check_readable(listing)
    for name, fits in FAMILIES.items():
        if fits(listing):
            return name
    raise CheckpointError(
        f"it has no trained head to score with: no {HEAD}, "
        "and it is neither a one-logit reranker nor an NLI classifier"
    )


def check_readable(listing: Listing) -> None:
    if not any(name in listing.files for name in WEIGHTS):
        raise CheckpointError(f"it has no {WEIGHTS[0]}, and razbor reads weights in no other format")
    if listing.config.get("auto_map"):
        raise CheckpointError("it needs code of its own, which razbor never runs")
    if TOKENIZER not in listing.files:
        raise CheckpointError(f"it has no {TOKENIZER}")


def check_embedder(listing: Listing) -> None:
    check_readable(listing)
    if listing.config.get("is_encoder_decoder"):
        raise CheckpointError("it has a decoder, and an embedder must be an encoder alone")


def read_object(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise CheckpointError(f"{path.name} is not JSON ({error})") from error
    if not isinstance(content, dict):
        raise CheckpointError(f"{path.name} is not a JSON object")
    return content
