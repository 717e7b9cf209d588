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

_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1251", "cp866"]
_SAMPLE_BYTES = 2**16


def _mark_undecodable(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return UNDECODABLE, error.end


codecs.register_error("razbor.mark", _mark_undecodable)


def open_text(path: Path, newline: str | None = None) -> TextIO:
    return path.open(encoding=_encoding(path), errors="razbor.mark", newline=newline)


def _encoding(path: Path) -> str:
    with path.open("rb") as file:
        blocks = iter(partial(file.read, _SAMPLE_BYTES), b"")
        sample = next((block for block in blocks if not block.isascii() or _is_wide(block)), b"")
        sample += file.read(_SAMPLE_BYTES)
    # The library rules an encoding out at its first bad byte. A damaged line, or a character cut at
    # the sample's end, must not turn a whole Unicode file into Windows-1251.
    text = sample.decode(errors="ignore")
    intact = len(text.encode())
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        sample = sample[:4]
    elif not sample or (intact - len(text) > len(sample) - intact and not _is_wide(sample)):
        return "utf_8_sig"
    match = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if match is None:
        raise InputError("The file is not text in a known encoding. Save it as UTF-8.")
    return match.encoding


def _is_wide(block: bytes) -> bool:
    """UTF-16 has a NUL in every space, digit and Latin letter."""
    return block.count(0) > 4 + len(block) // 20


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
