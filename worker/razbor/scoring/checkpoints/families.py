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
SEEN = "seen.json"
NAMES_TYPE = "razbor-names-1"
BYTE_PAIRS = ("vocab.json", "merges.txt")
TOKENIZER_FILES = (TOKENIZER, "tokenizer_config.json", "special_tokens_map.json")
LAYA_CONFIG, LAYA_ENCODER = "rl_agent_config.json", f"encoder/{CONFIG}"
LAYA_FILES = (LAYA_CONFIG, LAYA_ENCODER, *(f"tokenizer/{name}" for name in TOKENIZER_FILES))

# All that is ever downloaded, and all that a folder's digest covers.
FILE_PATTERNS = (
    CONFIG,
    *TOKENIZER_FILES,
    *BYTE_PAIRS,
    "added_tokens.json",
    *LAYA_FILES,
    SEEN,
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
            files = cls.names_in(folder)
        return cls(files, read_object(folder / config_name(files)))

    @staticmethod
    def names_in(folder: Path) -> set[str]:
        names = {path.name for path in folder.iterdir()}.union(LAYA_FILES)
        return {name for name in names if (folder / name).is_file()}

    @property
    def is_t5(self) -> bool:
        return self.config.get("model_type") in ("t5", "mt5")

    @property
    def has_tokenizer(self) -> bool:
        if LAYA_CONFIG in self.files:
            return f"tokenizer/{TOKENIZER}" in self.files
        return TOKENIZER in self.files or (self.is_t5 and all(name in self.files for name in BYTE_PAIRS))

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


def config_name(files: Collection[str]) -> str:
    for name in (LAYA_CONFIG, CONFIG):
        if name in files:
            return name
    raise CheckpointError(f"it has no {CONFIG}")


# The first that fits names a module of this package, which has `load(folder, precision) -> Scorer`.
FAMILIES: dict[str, Callable[[Listing], bool]] = {
    "ru_jev": lambda listing: HEAD in listing.files,
    "reranker": lambda listing: len(listing.labels) == 1,
    "nli": lambda listing: listing.entailment is not None,
    "t5": lambda listing: listing.is_t5 and "EncoderModel" not in str(listing.config.get("architectures")),
    "laya": lambda listing: LAYA_CONFIG in listing.files,
}


def family(listing: Listing) -> str:
    check_readable(listing)
    for name, fits in FAMILIES.items():
        if fits(listing):
            return name
    raise CheckpointError(
        f"it has no trained head to score with: no {HEAD}, "
        "and it is not a one-logit reranker, an NLI classifier, a T5 or Laya (`razbor train` gives it one)"
    )


def check_readable(listing: Listing) -> None:
    if not any(name in listing.files for name in WEIGHTS):
        raise CheckpointError(f"it has no {WEIGHTS[0]} (`razbor pull` converts PyTorch's format)")
    refuse_code(listing)
    if not listing.has_tokenizer:
        raise CheckpointError(f"it has no {TOKENIZER} (`razbor pull` converts older tokenizers)")
    # Without it, Laya would look for its encoder on the Hub.
    if LAYA_CONFIG in listing.files and LAYA_ENCODER not in listing.files:
        raise CheckpointError(f"it has no {LAYA_ENCODER}")


def refuse_code(listing: Listing) -> None:
    if listing.config.get("auto_map"):
        raise CheckpointError("it needs code of its own, which razbor never runs")


def check_base(listing: Listing) -> None:
    check_readable(listing)
    if LAYA_CONFIG in listing.files or (listing.config.get("is_encoder_decoder") and not listing.is_t5):
        raise CheckpointError("training starts from an encoder or a T5, and it is neither")


def check_names(listing: Listing) -> None:
    if listing.config.get("model_type") != NAMES_TYPE or WEIGHTS[0] not in listing.files:
        raise CheckpointError("it is no name encoder (`razbor train` makes one for a match task)")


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
