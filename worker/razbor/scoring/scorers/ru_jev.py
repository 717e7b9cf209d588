"""Ru-Jev's format: a bare encoder, a linear head on position 0, and calibration.json."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, Field, FiniteFloat, ValidationError
from safetensors import SafetensorError
from safetensors.torch import load as load_tensors
from torch import Tensor

from razbor.contracts.validation import explain
from razbor.scoring.checkpoints.families import CALIBRATION, HEAD, CheckpointError
from razbor.scoring.runtime.network import Network, open_network, window
from razbor.scoring.runtime.tokens import Tokens, Vocabulary
from razbor.scoring.scorer import Ask, Precision, Scorer
from razbor.scoring.scorers.cross_encoder import CrossEncoder, Form

# The floor that Ru-Jev's own server applies.
LOWEST_TEMPERATURE = 0.01


class _Calibration(BaseModel):
    temperature: FiniteFloat = 1.0
    max_len: int = Field(256, ge=16)
    biases: dict[str, FiniteFloat] | None = None


def _frame(ask: Ask) -> tuple[str, str]:
    return ("Текст: ", f"\nВопрос: {ask.question}") if ask.question else ("", "")


FORM = Form(partners=lambda ask: ask.options, text_first=True, frame=_frame)


def load(folder: Path, precision: Precision) -> Scorer:
    calibration = read_calibration(folder / CALIBRATION)
    weight, bias = read_head(folder / HEAD)

    def read(network: Network, pairs: Sequence[Tokens]) -> Tensor:
        if len(weight) != network.config.hidden_size:
            raise CheckpointError(f"{HEAD} was made for an encoder of another width")
        return network.first(pairs) @ weight + bias

    vocabulary = Vocabulary(folder)
    network = open_network(folder, vocabulary, precision, read)
    return CrossEncoder(
        vocabulary,
        FORM,
        window(network.config, calibration.max_len),
        lambda pairs: read(network, pairs),
        max(calibration.temperature, LOWEST_TEMPERATURE),
        calibration.biases or {},
    )


def read_calibration(path: Path) -> _Calibration:
    try:
        return _Calibration.model_validate_json(path.read_bytes()) if path.exists() else _Calibration()
    except ValidationError as error:
        raise CheckpointError(f"{CALIBRATION}: {explain(error)}") from error


def read_head(path: Path) -> tuple[Tensor, Tensor]:
    try:
        head = load_tensors(path.read_bytes())
    except SafetensorError as error:
        raise CheckpointError(f"{HEAD} cannot be read ({error})") from error
    if head.keys() != {"weight", "bias"} or head["weight"].shape[:-1] != (1,) or head["bias"].shape != (1,):
        raise CheckpointError(f"{HEAD} must hold the `weight` and `bias` of a linear layer with one output")
    return head["weight"][0].float(), head["bias"].float()
