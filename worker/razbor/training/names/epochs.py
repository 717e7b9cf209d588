"""The name encoder's training loop. It saves after each epoch, and a resumed run goes on from there."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor

from razbor.contracts.errors import ModelError
from razbor.scoring.names.network import DIMENSIONS, NameNetwork
from razbor.training.names.batches import batch_count, epoch_batches, families
from razbor.training.names.contrast import Pair, batch_loss
from razbor.training.steps import schedule
from razbor.training.watcher import Watcher
from razbor.training.workspace import state_file, write_whole

_WEIGHT_DECAY = 0.03
_BIAS_PACE = 0.15


@dataclass(frozen=True)
class Course:
    pairs: Sequence[Pair]
    epochs: int
    learning_rate: float
    batch_words: int
    seed: int
    dtype: torch.dtype


class _State:
    def __init__(self, network: NameNetwork, pairs: int, folder: Path) -> None:
        matrices = [own for own in network.parameters() if own.ndim == 2 and own is not network.table]
        biases = [own for own in network.parameters() if own.ndim == 1]
        rest = [{"params": [network.table], "pace": 1.0}, {"params": biases, "pace": _BIAS_PACE}]
        self.optimisers: tuple[torch.optim.Optimizer, ...] = (
            torch.optim.Muon([{"params": matrices, "pace": 1.0}], weight_decay=_WEIGHT_DECAY),
            torch.optim.AdamW(rest, weight_decay=0, fused=True),
        )
        self.network, self._file = network, state_file(folder)
        self.epoch, self.vectors = torch.zeros((), dtype=torch.int64), torch.zeros(pairs, DIMENSIONS)

    def _tensors(self) -> dict[str, Tensor]:
        return {"epoch": self.epoch, "vectors": self.vectors} | self.network.state_dict()

    def save(self) -> None:
        names: dict[Tensor, str] = {parameter: name for name, parameter in self.network.named_parameters()}
        moments = {
            f"{names[parameter]}/{moment}": value
            for optimiser in self.optimisers
            for parameter, own in optimiser.state.items()
            for moment, value in own.items()
        }
        write_whole(self._file, save(self._tensors() | moments))

    def resume(self) -> None:
        if not self._file.exists():
            return
        saved, parameters = load_file(self._file), dict(self.network.named_parameters())
        for name, tensor in self._tensors().items():
            tensor.copy_(saved.pop(name))
        for key, value in saved.items():
            name, moment = key.split("/")
            optimiser = self.optimisers[moment != "momentum_buffer"]
            optimiser.state[parameters[name]][moment] = value.to(self.network.table.device, copy=True)

    def step(self, rate: float) -> None:
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate * group["pace"]
            optimiser.step()
            optimiser.zero_grad()


def run_epochs(network: NameNetwork, course: Course, folder: Path, watcher: Watcher) -> None:
    pairs, state = course.pairs, _State(network, len(course.pairs), folder)
    state.resume()
    steps = sum(batch_count(pairs, family, course.batch_words) for family in families(pairs))
    if state.epoch:
        watcher.say(f"Resuming after epoch {state.epoch} of {course.epochs}.")
    for epoch in range(int(state.epoch), course.epochs):
        draw, total = random.Random(f"{course.seed} {epoch}"), 0.0
        batches = epoch_batches(
            pairs, state.vectors.numpy(), course.batch_words, np.random.default_rng([course.seed, epoch])
        )
        with watcher.progress(len(pairs) * course.epochs) as advance:
            for step, batch in enumerate(batches, epoch * steps):
                loss, state.vectors[batch] = batch_loss(
                    network, [pairs[at] for at in batch], draw, course.dtype
                )
                if not loss.isfinite():
                    raise ModelError("Training diverged. Start afresh with a lower learning rate.")
                loss.backward()
                state.step(course.learning_rate * schedule(step, steps * course.epochs))
                total += loss.item()
                advance((step + 1) * len(pairs) // steps)
        state.epoch += 1
        state.save()
        watcher.say(f"Epoch {epoch + 1} of {course.epochs}: training loss {total / steps:.3f}.")
