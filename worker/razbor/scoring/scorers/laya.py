"""Laya, through its own package. It reads all of a row's options in one pass."""

import importlib.util
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from safetensors import SafetensorError

from razbor.contracts.errors import ModelError
from razbor.scoring.checkpoints.families import LAYA_FILES, WEIGHTS, CheckpointError, read_object
from razbor.scoring.runtime.cpu import product_dtype
from razbor.scoring.runtime.stock import with_packed_products
from razbor.scoring.scorer import Ask, Precision, Scorer, Scores
from razbor.scoring.scorers.cross_encoder import NOT_FINITE
from razbor.scoring.scorers.questions import is_bare, question_of

# Laya gives no logits, only probabilities with four decimals.
LEAST_PROBABILITY = 5e-5
CROWDED = "Laya has too little room to tell these options apart. Use fewer or shorter ones, or another model."
_BATCH_ROWS = 8


@dataclass(frozen=True)
class LayaScorer:
    agent: Any
    temperature: float = 1.0
    biases: Mapping[str, float] = field(default_factory=dict)
    pointwise: ClassVar[bool] = False

    def score(self, asks: Sequence[Ask]) -> list[Scores]:
        alike = defaultdict(list)
        for ask in dict.fromkeys(asks):
            alike[question_of(ask), ask.options, ask.yes_no, ask.ordered].append(ask)
        scored = {
            ask: scores for some in alike.values() for ask, scores in zip(some, self._ask(some), strict=True)
        }
        return [scored[ask] for ask in asks]

    def _ask(self, asks: list[Ask]) -> list[Scores]:
        # The tokenizer refuses a lone surrogate.
        texts = [ask.text.encode(errors="replace").decode() for ask in asks]
        try:
            replies = self.agent.predict_batch(
                texts, {"answer": _question(asks[0])}, batch_size=_BATCH_ROWS, sort_by_length=True
            )
        except ValueError:  # It raises nothing narrower when the options overflow its sequence.
            return [Scores(np.zeros(len(ask.options), np.float32), False, 0, CROWDED) for ask in asks]
        return [_scores(reply["answers"]["answer"], reply["usage"]) for reply in replies]


def _question(ask: Ask) -> dict[str, Any]:
    question = {"instructions": question_of(ask)}
    if not ask.yes_no:
        return question | {"type": "score" if ask.ordered else "choice", "criteria": list(ask.options)}
    sides = {} if is_bare(ask) else {"criteria": dict(zip(("true", "false"), ask.options, strict=True))}
    return {**question, "type": "noul", **sides}


def _scores(answer: Mapping[str, Any], usage: Mapping[str, Any]) -> Scores:
    shares = [answer["noul"], 1 - answer["noul"]] if "noul" in answer else [*answer["probabilities"].values()]
    values = np.log(np.maximum(shares, LEAST_PROBABILITY)).astype(np.float32)
    error = CROWDED if "options" in usage else None if np.isfinite(values).all() else NOT_FINITE
    return Scores(
        np.zeros_like(values) if error else values, usage["truncated"], usage["input_tokens"], error
    )


def load(folder: Path, precision: Precision) -> Scorer:
    if importlib.util.find_spec("laya") is None:
        raise ModelError("A Laya checkpoint needs the extra `laya`. Run: pip install 'laya>=0.4.15'")
    import laya

    files = [name for name in (*LAYA_FILES, WEIGHTS[0]) if (folder / name).exists()]
    if any(name.endswith("config.json") and read_object(folder / name).get("auto_map") for name in files):
        raise CheckpointError("it needs code of its own, which razbor never runs")
    # Laya replaces the tokenizer's config as it loads, which would change the folder's revision.
    with tempfile.TemporaryDirectory() as links:
        for name in files:
            Path(links, name).parent.mkdir(exist_ok=True)
            Path(links, name).symlink_to((folder / name).resolve())
        try:
            agent: Any = laya.load(links, device="cpu")
        except (ValueError, KeyError, RuntimeError, SafetensorError) as error:
            raise CheckpointError(f"Laya refuses it ({str(error).splitlines()[0]})") from error
    encoder = agent.model.encoder.requires_grad_(False)
    agent.model.encoder = with_packed_products(encoder, product_dtype(precision))
    return LayaScorer(agent)
