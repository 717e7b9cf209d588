"""Reading a row that holds a language model's response."""

from collections.abc import Mapping
from hashlib import blake2b
from typing import Any

from razbor.contracts.errors import InputError
from razbor.contracts.row import Parsed, Row
from razbor.contracts.validation import as_text
from razbor.kinds.extraction.completion import read_completion
from razbor.kinds.extraction.values import squeezed
from razbor.kinds.reader import RowReader

_NOT_DISTORTED = {"", "false", "no", "0", "0.0", "нет", "ложь"}


class ResponseReader(RowReader):
    own_fields = ("response",)

    def parse(self, row: Row) -> Parsed:
        if row.response is None:
            raise InputError("no response: each row needs the chat completion that its values came in")
        parsed = read_completion(row.response)
        # Not the log-probabilities, which a server never gives twice alike.
        said = f"{parsed.get('fault')} {squeezed(parsed.get('json', ''))}"
        return parsed | {"identity": blake2b(said.encode(), digest_size=16).hexdigest()}

    def trains_only(self, cells: Mapping[str, Any]) -> bool:
        marks = (cell for name, cell in cells.items() if squeezed(name) == "distorted")
        return any(squeezed(str(as_text(mark) or "")) not in _NOT_DISTORTED for mark in marks)

    def for_people(self, cells: dict[str, Any]) -> dict[str, Any]:
        return {name: cell for name, cell in cells.items() if squeezed(name) != "response"}
