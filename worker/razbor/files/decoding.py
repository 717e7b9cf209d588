"""Bytes to text, for every format that is text."""

import codecs
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

from razbor.contracts import limits
from razbor.contracts.errors import InputError

# Stands for bytes that cannot be decoded. No codec yields a lone surrogate for valid input.
UNDECODABLE = "\udfff"
TOO_LONG = f"The row is larger than {limits.ROW_BYTES // 2**20} MiB. Shorten it."

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1251", "cp866", "koi8_r"]
_SAMPLE_BYTES = 2**16


def _mark_undecodable(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return UNDECODABLE, error.end


codecs.register_error("razbor.mark", _mark_undecodable)


def open_text(path: Path, newline: str | None = None) -> TextIO:
    match = from_bytes(_sample(path), cp_isolation=_ENCODINGS, threshold=1.0).best()
    if match is None:
        raise InputError("The file is not text in a known encoding. Save it as UTF-8.")
    encoding = "utf_8_sig" if match.encoding == "utf_8" else match.encoding
    return path.open(encoding=encoding, errors="razbor.mark", newline=newline)


def _sample(path: Path) -> bytes:
    """The first block that says something about the encoding."""
    with path.open("rb") as file:
        blocks = iter(partial(file.read, _SAMPLE_BYTES), b"")
        block = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
        block += file.read(_SAMPLE_BYTES)
    # A few damaged bytes must cost their own lines, not turn the whole of a UTF-8 file into Windows-1251.
    text = block.decode(errors="ignore")
    intact = text.encode()
    return intact if len(intact) - len(text) > len(block) - len(intact) else block


def lines(file: TextIO) -> Iterator[str]:
    """Lines with their ends. One past the row limit is cut there, so that it never fills memory."""
    read = partial(file.readline, limits.ROW_BYTES + 1)
    for line in iter(read, ""):
        rest = line
        while len(rest) > limits.ROW_BYTES and rest[-1] not in "\r\n":
            rest = read()
        yield line


def fault(row: str) -> str | None:
    """Why a row's text cannot be used, if there is a reason."""
    if UNDECODABLE in row:
        return "The row has bytes that are not in the file's encoding. Save the whole file as UTF-8."
    # A character takes four bytes at most, so short rows need no encoding.
    if 4 * len(row) > limits.ROW_BYTES and len(row.encode(errors="replace")) > limits.ROW_BYTES:
        return TOO_LONG
    return None
