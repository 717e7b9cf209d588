"""All that changes during training, saved so that a resumed run ends where an unbroken one would."""

from dataclasses import dataclass
from pathlib import Path

import torch
from pydantic import BaseModel
from safetensors import safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from razbor.contracts.training import Epoch
from razbor.training.rivals import Rivals
from razbor.training.student import Student
from razbor.training.workspace import state_file, write_whole

_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


class Progress(BaseModel):
    step: int = 0
    loss: float = 0.0  # summed over the rows of the epoch under way
    epochs: list[Epoch] = []

    @property
    def best(self) -> Epoch:
        return min(self.epochs, key=lambda epoch: epoch.loss)


@dataclass
class State:
    folder: Path
    student: Student
    optimiser: torch.optim.AdamW
    rivals: list[Rivals]
    progress: Progress

    def save(self) -> None:
        moments = {
            f"{name}/{moment}": value
            for name, parameter in self.student.named_parameters()
            for moment, value in self.optimiser.state.get(parameter, {}).items()
        }
        tensors = self._weights() | self._threats() | moments
        write_whole(state_file(self.folder), save(tensors, {"progress": self.progress.model_dump_json()}))

    def resume(self) -> None:
        if not state_file(self.folder).exists():
            return
        with safe_open(state_file(self.folder), "pt") as file:
            self.progress = Progress.model_validate_json(file.metadata()["progress"])
        saved = load_file(state_file(self.folder))
        for name, tensor in (self._weights() | self._threats()).items():
            tensor.copy_(saved[name])
        for name, parameter in self.student.named_parameters():
            if f"{name}/step" in saved:
                self.optimiser.state[parameter] = {
                    moment: saved[f"{name}/{moment}"].to(parameter.device, copy=True) for moment in _MOMENTS
                }

    def end_epoch(self, epoch: Epoch) -> None:
        """In an order that leaves the best epoch's weights on disk, wherever it is cut short."""
        self.progress.epochs.append(epoch)
        self.progress.loss = 0.0
        if self.progress.best is epoch:
            write_whole(self._best_file(), save(self._weights()))
        self.save()
        for path in set(self.folder.glob("epoch-*")) - {self._best_file()}:
            path.unlink()

    def return_to_best(self) -> None:
        saved = load_file(self._best_file())
        for name, tensor in self._weights().items():
            tensor.copy_(saved[name])

    def _best_file(self) -> Path:
        return self.folder / f"epoch-{self.progress.best.number}.safetensors"

    def _weights(self) -> dict[str, Tensor]:
        return {name: parameter.detach() for name, parameter in self.student.named_parameters()}

    def _threats(self) -> dict[str, Tensor]:
        return {
            f"rivals/{task}/{name}": torch.from_numpy(threats)
            for task, rivals in enumerate(self.rivals)
            for name, threats in vars(rivals).items()
        }
