"""The tokenizers of the T5 family, which do not all come as a tokenizer.json."""

from pathlib import Path

import transformers
from tokenizers import Tokenizer, processors

from razbor.scoring.checkpoints.families import BYTE_PAIRS, TOKENIZER, CheckpointError

PAD, END = "<pad>", "</s>"


def t5_tokenizer(folder: Path) -> Tokenizer:
    """With a template for pairs, which an encoder trained from it needs: T5 has no token for position 0, and
    FRED-T5 none between two texts. The padding token comes first, as it does in T5's own decoder."""
    try:
        tokenizer = _read(folder)
    except Exception as error:  # The library raises nothing narrower.
        raise CheckpointError(f"its tokenizer cannot be read ({error})") from error
    specials = [(token, tokenizer.token_to_id(token)) for token in (PAD, END)]
    if any(number is None for _, number in specials):
        raise CheckpointError(f"its tokenizer lacks T5's {PAD} or {END}")
    tokenizer.post_processor = processors.TemplateProcessing(
        single=[PAD, "$A", END], pair=[PAD, "$A", END, "$B", END], special_tokens=specials
    )
    return tokenizer


def _read(folder: Path) -> Tokenizer:
    if not all((folder / name).exists() for name in BYTE_PAIRS):
        return Tokenizer.from_file(str(folder / TOKENIZER))
    # FRED-T5 has GPT-2's files under a T5 config, which would mislead AutoTokenizer. GPT-2's own special
    # token would be a new one, past the end of the weights.
    tokenizer: Tokenizer = transformers.GPT2Tokenizer.from_pretrained(
        folder, eos_token=END, bos_token=None, unk_token=None, local_files_only=True
    ).backend_tokenizer
    return tokenizer
