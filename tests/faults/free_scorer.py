"""A scorer that costs nothing and needs no torch, for real worker processes.

    os.environ |= INJECTION                      # before the workers start
    Task(..., model=checkpoint(folder, pause=0.01))

Other models load as usual in the same workers.
"""

import os
import signal
import time
import zlib
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from razbor.scoring.checkpoints import families
from razbor.scoring.scorer import Scores

_HERE = Path(__file__).resolve().parent
_PATHS = [str(_HERE / "injected"), str(_HERE.parent), os.environ.get("PYTHONPATH")]
INJECTION = {"PYTHONPATH": os.pathsep.join(filter(None, _PATHS))}

# A text that starts with one of these kills its process, raises an error that quotes it, or waits at a gate.
KILLS, RAISES, WAITS = "!kills ", "!raises ", "!waits "
_PAUSE, _GATE, _FATAL = "pause", "gate", "fatal"
_SPREAD = 6


def checkpoint(folder: Path, pause: float = 0) -> str:
    """A folder that razbor takes for a model. Scoring sleeps `pause` seconds a row."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in (families.CONFIG, families.TOKENIZER):
        (folder / name).write_text("{}")
    for name in (families.HEAD, families.WEIGHTS[0]):
        save_file({"weight": np.zeros(1)}, folder / name)
    set_pause(folder, pause)
    return str(folder)


def set_pause(folder: Path, seconds: float) -> None:
    """Running workers obey from their next batch on."""
    draft = folder / f"{_PAUSE}.new"
    draft.write_text(str(seconds))
    draft.replace(folder / _PAUSE)


def open_gate(folder: Path) -> None:
    (folder / _GATE).touch()


def arrivals(folder: Path) -> int:
    """How many processes have come to the gate."""
    return len(list(folder.glob(f"{_GATE}.*")))


def set_fatal(folder: Path, *, fatal: bool) -> None:
    """Whether loading the model kills the process."""
    if fatal:
        (folder / _FATAL).touch()
    else:
        (folder / _FATAL).unlink()


def deaths(folder: Path) -> int:
    """How many processes have died of loading the model."""
    return len(list(folder.glob(f"{_FATAL}.*")))


class FreeScorer:
    """A pair's score is a checksum of its words, so it is the same in every process."""

    temperature = 1.0
    pointwise = True

    def __init__(self, folder: Path) -> None:
        if (folder / _FATAL).exists():
            (folder / f"{_FATAL}.{os.getpid()}").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        self.biases = {}
        self._folder = folder

    def score(self, asks):
        for ask in asks:
            if ask.text.startswith("!"):
                self._obey(ask.text)
        if pause := float((self._folder / _PAUSE).read_text()):
            time.sleep(pause * len(asks))
        return [Scores(_values(ask), truncated=False, tokens=len(ask.options)) for ask in asks]

    def _obey(self, text: str) -> None:
        if text.startswith(KILLS):
            os.kill(os.getpid(), signal.SIGKILL)
        if text.startswith(RAISES):
            raise ValueError(text)
        if text.startswith(WAITS):
            (self._folder / f"{_GATE}.{os.getpid()}").touch()
            while not (self._folder / _GATE).exists():
                time.sleep(0.02)


def _values(ask):
    text = zlib.crc32(ask.text.encode())
    # The square undoes the checksum's linearity, which would tie a row's scores to each other.
    mixed = [zlib.crc32(option.encode(), text) ** 2 % 1009 for option in ask.options]
    return np.array(mixed, dtype=np.float32) * np.float32(_SPREAD / 1009)


def install(models) -> None:
    load_scorer = models.load_scorer

    @cache
    def free(ref):
        return FreeScorer(Path(ref.name)) if ref.is_folder and Path(ref.name, _PAUSE).exists() else None

    models.load_scorer = lambda ref: free(ref) or load_scorer(ref)
