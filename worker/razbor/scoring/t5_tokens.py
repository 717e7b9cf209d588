"""The tokenizers of the T5 family, which do not all come as a tokenizer.json."""

from pathlib import Path
from typing import Any

import transformers
from tokenizers import Tokenizer

from razbor.scoring.families import BYTE_PAIRS, TOKENIZER, CheckpointError

END = "</s>"


def t5_tokenizer(folder: Path) -> Tokenizer:
    """FRED-T5 has GPT-2's two files under a T5 config, which would mislead `AutoTokenizer`."""
    try:
        if all((folder / name).exists() for name in BYTE_PAIRS):
            # GPT-2's own default for these would be a new token, past the end of the weights.
            loaded: Any = transformers.GPT2Tokenizer.from_pretrained(
                folder, eos_token=END, bos_token=None, unk_token=None, local_files_only=True
            )
            tokenizer = loaded.backend_tokenizer
        else:
            tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
    except Exception as error:  # The library raises nothing narrower.
        raise CheckpointError(f"its tokenizer cannot be read ({error})") from error
    if tokenizer.token_to_id(END) is None:
        raise CheckpointError(f"its tokenizer has no {END}")
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer
