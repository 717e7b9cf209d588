"""JSON Lines, and JSON arrays of objects."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from razbor.contracts import limits
from razbor.contracts.errors import InputError, LimitError
from razbor.contracts.exact_json import DECODER, RepeatedKeyError
from razbor.contracts.nesting import TOO_DEEP, too_deep
from razbor.contracts.table import ColumnNames, Record, Table
from razbor.files import decoding
from razbor.files.columns import check_width, find_columns

_ARRAY = re.compile(r"\s*\[\s*[{\]]")
_SPACE = re.compile(r"\s*")
_SHAPE = 'Write one object for each row, such as {"id": "1", "text": "..."}.'


# For keys and for where a row ends. It spends no time on numbers.
_PLAIN_DECODER = json.JSONDecoder(parse_int=len, parse_float=len, strict=False)


def read_json(path: Path, names: ColumnNames, *, labelled: bool) -> Table:
    # A key such as `question` may first occur on the last line, so keys get a pass of their own.
    keys: dict[str, Any] = {}
    broken = None
    for line, source in _sources(path):
        try:
            value = _PLAIN_DECODER.decode(source)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict) or decoding.fault(source):
            broken = broken or _record(line, source)
        elif len(value) <= limits.COLUMNS:
            keys |= value
            check_width(len(keys))
        else:
            broken = broken or _record(line, source)
    if not keys:
        cause = f"Line {broken.line}: {broken.error}" if broken else _SHAPE
        raise InputError(f"The file has no rows that can be read. {cause}")
    found = find_columns(list(keys), names, labelled=labelled)
    return Table((_record(line, source) for line, source in _sources(path)), found, list(keys))


def _record(line: int, source: str) -> Record:
    if fault := decoding.fault(source):
        return Record(line, {}, fault)
    try:
        cells = DECODER.decode(source)
    except json.JSONDecodeError as error:
        return Record(
            line, {}, f"The row is not valid JSON ({error.msg}: character {error.pos + 1}). {_SHAPE}"
        )
    except RepeatedKeyError:
        return Record(line, {}, "The row has the same key twice. Remove one.")
    except RecursionError:
        return Record(line, {}, TOO_DEEP)
    if not isinstance(cells, dict):
        return Record(line, {}, f"The row is not a JSON object. {_SHAPE}")
    if len(cells) > limits.COLUMNS:
        return Record(
            line, {}, f"The row has more than {limits.COLUMNS:,} keys. Remove those you do not need."
        )
    return Record(line, {}, TOO_DEEP) if too_deep(cells) else Record(line, cells, shallow=True)


def _sources(path: Path) -> Iterator[tuple[int, str]]:
    """Each row's line number and JSON text. People mix the two extensions up, so content decides."""
    with decoding.open_text(path) as file:
        is_array = _ARRAY.match(file.read(2**12))
        file.seek(0)
        if is_array:
            yield from _elements(file)
        else:
            for number, line in enumerate(decoding.lines(file), 1):
                if not line.isspace():
                    yield number, line.lstrip("\ufeff")


class _Window:
    """A place in a long text, with at least a row's worth of what follows it in memory."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self.text = ""
        self.at = 0
        self.line = 1

    def take(self, count: int) -> str:
        taken = self.text[self.at : self.at + count]
        self.at += count
        self.line += taken.count("\n")
        return taken

    def next_character(self) -> str:
        """Moves past white space. Empty at the end of the file."""
        while True:
            while len(self.text) - self.at <= limits.ROW_BYTES and (
                more := self._file.read(limits.ROW_BYTES // 4)
            ):
                self.text, self.at = self.text[self.at :] + more, 0
            space = _SPACE.match(self.text, self.at)
            if not space or space.end() == self.at:
                return self.text[self.at : self.at + 1]
            self.take(space.end() - self.at)


def _elements(file: TextIO) -> Iterator[tuple[int, str]]:
    """Past a syntax error in an array nobody can tell where rows start, so it refuses the file."""
    window = _Window(file)
    window.next_character()
    window.take(1)
    while window.next_character() != "]":
        try:
            _, end = _PLAIN_DECODER.raw_decode(window.text, window.at)
        except RecursionError:
            raise LimitError(f"Line {window.line}: {TOO_DEEP}") from None
        except json.JSONDecodeError as error:
            reach = len(window.text) if error.msg.startswith("Unterminated") else error.pos
            if reach - window.at > limits.ROW_BYTES:
                raise LimitError(f"Line {window.line}: {decoding.TOO_LONG}") from None
            window.take(error.pos - window.at)
            raise _invalid(window, error.msg) from None
        yield window.line, window.take(end - window.at)
        if window.next_character() == ",":
            window.take(1)
        elif window.next_character() != "]":
            raise _invalid(window, "Expecting ',' or ']'")
    window.take(1)
    if window.next_character():
        raise _invalid(window, "Text after the end of the array")


def _invalid(window: _Window, cause: str) -> InputError:
    return InputError(
        f"Line {window.line} is not valid JSON ({cause}). Correct it, or export the file again."
    )
