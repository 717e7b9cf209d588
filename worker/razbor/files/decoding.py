"""Bytes to text, for every format that is text."""

import codecs
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TextIO

import chardet

from razbor.contracts import limits
from razbor.contracts.errors import InputError

# Stands for bytes that cannot be decoded. No codec yields a lone surrogate for valid input.
UNDECODABLE = "\udfff"
TOO_LONG = f"The row is larger than {limits.ROW_BYTES // 2**20} MiB. Shorten it."

# With KOI8-R among them, Windows-1251 in capitals would be taken for it.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1251"]
_SAMPLE_BYTES = 2**20
# Damaged UTF-8 and KOI8-R are valid Windows-1251 too, and score under this.
_LEAST_CONFIDENCE = 0.02


def _mark_undecodable(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return UNDECODABLE, error.end


codecs.register_error("razbor.mark", _mark_undecodable)


def open_text(path: Path, newline: str | None = None) -> TextIO:
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    found = chardet.detect(
        sample, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS, no_match_encoding=None
    )
    if found["encoding"] is None or found["confidence"] < _LEAST_CONFIDENCE:
        raise InputError("The file is not text in one known encoding, or it is damaged. Save it as UTF-8.")
    # A file that starts in plain Latin letters may go on in UTF-8.
    encoding = "utf-8" if found["encoding"] == "ascii" else found["encoding"]
    return path.open(encoding=encoding, errors="razbor.mark", newline=newline)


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
