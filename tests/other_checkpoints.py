"""Tiny checkpoints in the formats of FRED-T5, stock T5 and Laya, random but seeded."""

import json
from pathlib import Path

import torch
import transformers
from safetensors.torch import save_file
from tokenizers import ByteLevelBPETokenizer, Tokenizer, models, pre_tokenizers, processors

import checkpoints

FRED_TOKENS = ["<LM>", *(f"<SC{number}>" for number in range(1, 7)), "<extra_id_0>", "<extra_id_1>"]


def fred_t5(folder: Path, *, pickled: bool = False) -> Path:
    """GPT-2's tokenizer files and no tokenizer.json, gated GELU, and an output layer of its own."""
    folder.mkdir(parents=True, exist_ok=True)
    pairs = ByteLevelBPETokenizer()
    pairs.train_from_iterator(
        checkpoints.TEXTS + checkpoints.OPTIONS,
        vocab_size=400,
        min_frequency=1,
        special_tokens=["<pad>", "<s>", "</s>", "<unk>", "<mask>"],
        show_progress=False,
    )
    pairs.save_model(str(folder))
    added = {token: number for number, token in enumerate(FRED_TOKENS, pairs.get_vocab_size())}
    (folder / "added_tokens.json").write_text(json.dumps(added))
    config = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False, "eos_token_id": 2}
    weights = _t5(folder, pairs.get_vocab_size() + len(added), config)
    weights["lm_head.weight"] = weights["shared.weight"].flip(0)
    if pickled:
        torch.save(weights, folder / "pytorch_model.bin")
    else:
        _save(weights, folder)
    return folder


def stock_t5(folder: Path) -> Path:
    """The first T5: a unigram tokenizer, and outputs tied to the embeddings and scaled."""
    pieces = ["<pad>", "</s>", "<unk>", "▁", *checkpoints.CHARACTERS]
    backend = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=2))
    backend.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    backend.post_processor = processors.TemplateProcessing(single="$A </s>", special_tokens=[("</s>", 1)])
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, pad_token="<pad>", eos_token="</s>", unk_token="<unk>"
    ).save_pretrained(folder)
    weights = _t5(folder, len(pieces), {"feed_forward_proj": "relu", "eos_token_id": 1})
    _save({name: value for name, value in weights.items() if name != "lm_head.weight"}, folder)
    return folder


def _t5(folder: Path, vocabulary: int, own: dict) -> dict[str, torch.Tensor]:
    sizes = {"vocab_size": vocabulary, "d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4}
    config = sizes | own | {"pad_token_id": 0, "decoder_start_token_id": 0, "is_encoder_decoder": True}
    named = {"model_type": "t5", "architectures": ["T5ForConditionalGeneration"]}
    (folder / "config.json").write_text(json.dumps(config | named))
    model = checkpoints.randomised(transformers.T5ForConditionalGeneration, transformers.T5Config(**config))
    return dict(model.state_dict())


def _save(weights: dict[str, torch.Tensor], folder: Path) -> None:
    own = {name: value.clone() for name, value in weights.items() if "embed_tokens" not in name}
    save_file(own, folder / "model.safetensors", {"format": "pt"})


def laya(folder: Path) -> Path:
    from laya.common import DecisionModel

    plain = checkpoints.ru_jev(folder / "plain")
    tokenizer = transformers.AutoTokenizer.from_pretrained(plain)
    tokenizer.add_special_tokens({"cls_token": "<bos>", "sep_token": "<eos>", "mask_token": "<mask>"})
    tokenizer.save_pretrained(folder / "tokenizer")
    config = transformers.AutoConfig.from_pretrained(plain, vocab_size=len(tokenizer))
    config.save_pretrained(folder / "encoder")
    model = checkpoints.randomised(
        lambda config: DecisionModel(transformers.ModernBertModel(config), head_layers=1, n_act=2), config
    )
    save_file(model.state_dict(), folder / "model.safetensors")
    settings = {"encoder": "nobody/nothing", "head_layers": 1, "max_len": 256, "head_max_len": 128}
    (folder / "rl_agent_config.json").write_text(json.dumps(settings | {"act_costs": {"escalate": 0.5}}))
    return folder
