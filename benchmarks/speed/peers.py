"""Other ways to run the same checkpoint. Each takes texts and options, and gives [texts, options] raw scores.

All but the plain recipe get what a careful user would give them: pairs sorted by length, in batches across rows.
"""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
import transformers
from benchmarks.stand_in import plain_recipe
from safetensors.torch import load_file, save_file

from razbor.scoring.runtime.products import product

Peer = Callable[[Sequence[str], Sequence[str]], np.ndarray]

MAX_LEN = 256
BATCH_TOKENS = 1_024


class _Whole(torch.nn.Module):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.encoder = transformers.AutoModel.from_pretrained(
            folder, dtype=torch.float32, attn_implementation="sdpa"
        )
        self.head = torch.nn.Linear(self.encoder.config.hidden_size, 1)
        self.head.load_state_dict(load_file(folder / "head.safetensors"))

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        return self.head(self.encoder(input_ids, attention_mask).last_hidden_state[:, 0])[:, 0]


def plain(folder: Path) -> Peer:
    score = plain_recipe(folder)
    return lambda texts, options: np.stack([score(text, options) for text in texts])


def _batched(folder: Path, infer: Callable[[list[dict[str, np.ndarray]]], list[np.ndarray]]) -> Peer:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)

    def score(texts: Sequence[str], options: Sequence[str]) -> np.ndarray:
        ids = tokenizer(
            [(text, option) for text in texts for option in options], truncation=True, max_length=MAX_LEN
        )
        ids = ids["input_ids"]
        order = np.argsort([-len(pair) for pair in ids])
        batches, start = [], 0
        while start < len(order):
            size = max(BATCH_TOKENS // len(ids[order[start]]), 1)
            batch = tokenizer.pad(
                {"input_ids": [ids[at] for at in order[start : start + size]]}, return_tensors="np"
            )
            batches.append(dict(batch))
            start += size
        scores = np.empty(len(ids), np.float32)
        scores[order] = np.concatenate(infer(batches))
        return scores.reshape(len(texts), -1)

    return score


def export_onnx(folder: Path, file: Path) -> Path:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    # Longer than the local window, and padded, so that tracing keeps both masks.
    sample = tokenizer([("word " * 150, "a"), ("short", "b")], padding=True, return_tensors="pt")
    names = ["input_ids", "attention_mask"]
    torch.onnx.export(
        _Whole(folder).eval(),
        tuple(sample[name] for name in names),
        file,
        input_names=names,
        output_names=["scores"],
        dynamic_axes={name: {0: "pairs", 1: "tokens"} for name in names} | {"scores": {0: "pairs"}},
        dynamo=False,
    )
    return file


def onnx_runtime(folder: Path, file: Path) -> Peer:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Its threads would otherwise spin while the next peer is timed.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(file, options)
    return _batched(folder, lambda batches: [session.run(None, batch)[0] for batch in batches])


def open_vino(folder: Path, file: Path, precision: str) -> Peer:
    """A stream for each core, which is its fastest way."""
    import openvino

    config = {"INFERENCE_PRECISION_HINT": precision, "NUM_STREAMS": torch.get_num_threads()}
    requests = openvino.AsyncInferQueue(openvino.Core().compile_model(file, "CPU", config))

    def infer(batches: list[dict[str, np.ndarray]]) -> list[np.ndarray]:
        outputs = {}
        requests.set_callback(
            lambda request, place: outputs.update({place: request.get_output_tensor().data.copy()})
        )
        for place, batch in enumerate(batches):
            requests.start_async(batch, place)
        requests.wait_all()
        return [outputs[place] for place in range(len(batches))]

    return _batched(folder, infer)


def cross_encoder(folder: Path, scratch: Path, dtype: torch.dtype) -> Peer:
    """sentence-transformers loads a stock classifier, so that one is given Ru-Jev's head."""
    from sentence_transformers import CrossEncoder

    stock = scratch / "stock"
    if not stock.exists():
        load = transformers.AutoModelForSequenceClassification.from_pretrained
        model = load(folder, num_labels=1, classifier_pooling="cls")
        model.classifier.load_state_dict(load_file(folder / "head.safetensors"))
        model.save_pretrained(stock)
        transformers.AutoTokenizer.from_pretrained(folder).save_pretrained(stock)
    encoder = CrossEncoder(str(stock), max_length=MAX_LEN, device="cpu", model_kwargs={"dtype": dtype})
    encoder.model.head = torch.nn.Identity()

    def score(texts: Sequence[str], options: Sequence[str]) -> np.ndarray:
        pairs = [(text, option) for text in texts for option in options]
        size = 64 if len(texts[0]) < 200 else 8
        scores = encoder.predict(
            pairs, batch_size=size, activation_fn=torch.nn.Identity(), show_progress_bar=False
        )
        return np.asarray(scores, np.float32).reshape(len(texts), -1)

    return score


def random_laya(folder: Path, scratch: Path) -> Peer:
    """The same encoder under Laya's head. Its weights are random, so only its speed means anything."""
    import laya
    from laya.common import DecisionModel

    own = scratch / "laya"
    config = transformers.AutoConfig.from_pretrained(folder)
    config.save_pretrained(own / "encoder")
    transformers.AutoTokenizer.from_pretrained(folder).save_pretrained(own / "tokenizer")
    model = DecisionModel(transformers.ModernBertModel(config), head_layers=2, n_act=2)
    save_file(model.state_dict(), own / "model.safetensors")
    settings = {"encoder": str(folder), "head_layers": 2, "max_len": 1024, "head_max_len": 256}
    (own / "rl_agent_config.json").write_text(json.dumps(settings | {"act_costs": {"escalate": 0.5}}))
    agent = laya.load(str(own), device="cpu")

    def score(texts: Sequence[str], options: Sequence[str]) -> np.ndarray:
        question = {"type": "choice", "instructions": "Which topic?", "criteria": dict.fromkeys(options)}
        agent.predict_batch(list(texts), {"topic": question}, batch_size=16, sort_by_length=True)
        return np.full((len(texts), len(options)), np.nan)

    return score


def everyone(folder: Path, scratch: Path) -> Iterator[tuple[str, Peer]]:
    """One at a time, so that they need not all fit in memory."""
    yield "plain recipe, fp32", plain(folder)
    yield "CrossEncoder, fp32", cross_encoder(folder, scratch, torch.float32)
    yield "CrossEncoder, bf16", cross_encoder(folder, scratch, torch.bfloat16)
    file = export_onnx(folder, scratch / "model.onnx")
    yield "ONNX Runtime, fp32", onnx_runtime(folder, file)
    yield "OpenVINO, fp32", open_vino(folder, file, "f32")
    yield "OpenVINO, bf16", open_vino(folder, file, "bf16")
    yield "Laya, fp32, random weights", random_laya(folder, scratch)


def ceiling(folder: Path, dtype: torch.dtype) -> float:
    """Tokens a second if the model were nothing but its matrix products, at the best of a few batch sizes."""
    config = transformers.AutoConfig.from_pretrained(folder)
    width, inner = config.hidden_size, config.intermediate_size
    shapes = [(3 * width, width), (width, width), (2 * inner, width), (width, inner)]
    best = 0.0
    with torch.inference_mode():
        steps = [product(torch.randn(shape), None, dtype) for shape in shapes]
        for tokens in (512, 1_024, 2_048):
            inputs = [torch.randn(tokens, shape[1]).to(dtype) for shape in shapes]
            for _ in range(15):
                started = time.perf_counter()
                for step, rows in zip(steps, inputs, strict=True):
                    step(rows)
                best = max(best, tokens / (time.perf_counter() - started) / config.num_hidden_layers)
    return best
