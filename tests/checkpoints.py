"""Tiny checkpoints of each family, random but seeded, built on the spot.

The tokenizer has a token for each Russian and English letter, digit and punctuation mark, and none for a
space: a word of n letters is n tokens.
"""

import json
import string
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

SPREAD = 2.5
SPECIALS = ["<pad>", "<eos>", "<bos>", "<unk>"]
CHARACTERS = (
    "абвгдеёжзийклмнопрстуфхцчшщъыьэюя«»—№" + string.ascii_lowercase + string.digits + string.punctuation
)
PIECES = [*SPECIALS, *CHARACTERS, *(f"##{character}" for character in CHARACTERS)]
SIZES = {
    "vocab_size": len(PIECES),
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_attention_heads": 4,
    "num_hidden_layers": 3,
    "pad_token_id": 0,
}
TEXTS = [
    "Во дворе яма, машины не могут проехать",
    "Третий день нет горячей воды",
    "В подъезде пахнет газом",
    "Не вывозят мусор",
    "wake me up at nine",
    "The street lamp has been out for a week.",
]
OPTIONS = ["дороги", "отопление и горячая вода", "газ", "да", "нет", "weather"]

transformers.logging.disable_progress_bar()


def ru_jev(folder: Path, *, seed: int = 0, **calibration: Any) -> Path:
    """ModernBERT in Ru-Jev's format. Keywords go to calibration.json: temperature, max_len, biases."""
    config = transformers.ModernBertConfig(
        **SIZES, bos_token_id=2, cls_token_id=2, eos_token_id=1, sep_token_id=1
    )
    encoder = randomised(transformers.ModernBertModel, config, seed)
    return with_head(folder, encoder, **calibration)


def with_head(folder: Path, encoder: Any, **calibration: Any) -> Path:
    """Any encoder in Ru-Jev's format, its logits centred and spread like Ru-Jev's."""
    tokenizer = save(folder, encoder)
    pairs = tokenizer(
        [text for text in TEXTS for _ in OPTIONS], OPTIONS * len(TEXTS), padding=True, return_tensors="pt"
    )
    states = encoder(**pairs).last_hidden_state[:, 0]
    # The direction in which options differ most, so that a row's probabilities are far from even.
    by_text = states.view(len(TEXTS), len(OPTIONS), -1)
    weight = torch.linalg.svd((by_text - by_text.mean(1, keepdim=True)).flatten(0, 1)).Vh[:1]
    weight = weight * weight[0, 0].sign() * SPREAD / (states @ weight.T).std()
    save_file(
        {"weight": weight.contiguous(), "bias": -(states @ weight.T).mean(0)}, folder / "head.safetensors"
    )
    (folder / "calibration.json").write_text(json.dumps({"temperature": 1.0, "max_len": 256} | calibration))
    return folder


def reranker(folder: Path, *, seed: int = 0) -> Path:
    config = transformers.XLMRobertaConfig(
        **SIZES, max_position_embeddings=258, type_vocab_size=1, num_labels=1
    )
    save(folder, randomised(transformers.XLMRobertaForSequenceClassification, config, seed))
    return folder


def nli(folder: Path, *, seed: int = 0) -> Path:
    labels = {0: "contradiction", 1: "entailment", 2: "neutral"}
    config = transformers.BertConfig(**SIZES, max_position_embeddings=256, id2label=labels)
    save(folder, randomised(transformers.BertForSequenceClassification, config, seed))
    return folder


def embedder(folder: Path, *, seed: int = 0) -> Path:
    config = transformers.BertConfig(**SIZES, max_position_embeddings=256)
    save(folder, randomised(transformers.BertModel, config, seed))
    (folder / "sentence_bert_config.json").write_text(json.dumps({"max_seq_length": 128}))
    return folder


def randomised(architecture: Any, config: Any, seed: int = 0) -> Any:
    """Weights large enough that every token, norm and bias shows in the output, unlike a fresh model's."""
    model = architecture(config).eval().requires_grad_(False)
    generator = torch.Generator().manual_seed(seed)
    for name, parameter in model.named_parameters():
        noise = torch.randn(parameter.shape, generator=generator)
        if parameter.dim() > 1:
            parameter.copy_(noise / parameter.shape[1] ** 0.5)
        else:
            parameter.copy_(0.1 * noise + name.endswith("weight"))
    return model


def save(folder: Path, model: Any) -> Any:
    """Saves the model with a tokenizer, and returns the tokenizer."""
    vocabulary = {piece: index for index, piece in enumerate(PIECES)}
    backend = Tokenizer(models.BPE(vocabulary, [], unk_token="<unk>", continuing_subword_prefix="##"))
    backend.normalizer = normalizers.Lowercase()
    backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    backend.post_processor = processors.TemplateProcessing(
        single="<bos> $A <eos>",
        pair="<bos> $A <eos> $B:1 <eos>:1",
        special_tokens=[("<bos>", 2), ("<eos>", 1)],
    )
    typed = ["token_type_ids"] if getattr(model.config, "type_vocab_size", 0) > 1 else []
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        pad_token="<pad>",
        eos_token="<eos>",
        bos_token="<bos>",
        unk_token="<unk>",
        model_input_names=["input_ids", *typed, "attention_mask"],
    )
    tokenizer.save_pretrained(folder)
    model.save_pretrained(folder)
    return tokenizer
