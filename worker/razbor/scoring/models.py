"""The models that this process has loaded. torch is imported with the first of them."""

import gc
import importlib
import threading
from collections import OrderedDict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from razbor.contracts.model import ModelRef
from razbor.scoring.checkpoints.families import Listing, family
from razbor.scoring.checkpoints.locate import (
    KNOWN_EMBEDDERS,
    KNOWN_NAME_ENCODERS,
    KNOWN_SCORERS,
    explained,
    fetch,
)
from razbor.scoring.scorer import Embedder, Precision, Scorer

if TYPE_CHECKING:
    from razbor.scoring.names.encoder import NameEncoder

_Role = Literal["scorer", "embedder", "names.encoder"]


@dataclass
class _Settings:
    threads: int | None = None
    precision: Precision = "auto"
    keep: int = 3


_settings = _Settings()
_loaded: OrderedDict[tuple[_Role, ModelRef], Any] = OrderedDict()
_lock = threading.Lock()


def configure(*, threads: int | None, precision: Precision, keep: int) -> None:
    """Call before loading. `keep` counts scorers and embedders together."""
    with _lock:
        _settings.threads, _settings.precision, _settings.keep = threads, precision, keep
        _loaded.clear()


def load_scorer(ref: ModelRef) -> Scorer:
    with explained(ref.name, KNOWN_SCORERS):
        scorer: Scorer = _load("scorer", ref)
    return scorer


def load_embedder(ref: ModelRef) -> Embedder:
    with explained(ref.name, KNOWN_EMBEDDERS):
        embedder: Embedder = _load("embedder", ref)
    return embedder


def load_names(ref: ModelRef) -> "NameEncoder":
    with explained(ref.name, KNOWN_NAME_ENCODERS):
        encoder: NameEncoder = _load("names.encoder", ref)
    return encoder


def _load(role: _Role, ref: ModelRef) -> Any:
    with _lock:
        if (role, ref) not in _loaded:
            folder = fetch(ref)
            module = f"scorers.{family(Listing.of(folder))}" if role == "scorer" else role
            _make_room()
            from razbor.scoring.runtime.cpu import prepare_process

            prepare_process(_settings.threads)
            load = importlib.import_module(f"razbor.scoring.{module}").load
            _loaded[role, ref] = load(folder, _settings.precision)
        _loaded.move_to_end((role, ref))
        return _loaded[role, ref]


def _make_room() -> None:
    """Before the next model loads, so that memory never holds more than `keep` of them."""
    while _loaded and len(_loaded) >= _settings.keep:
        _loaded.popitem(last=False)
        gc.collect()
