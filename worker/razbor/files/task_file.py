"""A task file as plain data. Scalars stay text, so `no` and `007` can be keys."""

from pathlib import Path
from typing import Any

import yaml

from razbor.contracts import limits
from razbor.contracts.errors import InputError, LimitError
from razbor.contracts.nesting import TOO_DEEP
from razbor.files import decoding
from razbor.files.blame import about_file

_NULLS = ("", "~", "null", "Null", "NULL")


def read_task_file(path: Path) -> dict[str, Any]:
    with about_file(str(path)):
        with decoding.open_text(path) as file:
            text = file.read(limits.TASK_FILE_BYTES + 1)
        if path.stat().st_size > limits.TASK_FILE_BYTES:
            raise LimitError(f"A task file may be {limits.TASK_FILE_BYTES // 2**20} MiB at most. Shorten it.")
        if text.lstrip().startswith("{"):
            # JSON may be indented with tabs, which YAML forbids. Inside its strings they are escaped.
            text = text.replace("\t", " ")
        root = _parse(text)
        if not isinstance(root, yaml.MappingNode):
            raise InputError("A task file holds settings such as `name: city-requests`, one on each line.")
        return _Builder().mapping(root, 1)


class _Loader(yaml.BaseLoader):
    """Stops at the limits while it parses, before a file can take long or overflow the stack."""

    _depth = _values = 0

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        self._depth += 1
        self._values += 1
        _check(self.line + 1, self._depth - 1, self._values)
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node


def _check(line: int, depth: int, values: int) -> None:
    if depth > limits.NESTING:
        raise LimitError(f"Line {line}: {TOO_DEEP}")
    if values > limits.TASK_FILE_VALUES:
        raise LimitError(
            f"Line {line}: The file has over {limits.TASK_FILE_VALUES:,} values, with aliases. Shorten it."
        )


def _parse(text: str) -> yaml.Node | None:
    try:
        node: yaml.Node | None = yaml.compose(text, _Loader)
    except yaml.MarkedYAMLError as error:
        marks = sorted({mark.line + 1 for mark in (error.context_mark, error.problem_mark) if mark})
        raise InputError(
            f"Line {' to '.join(map(str, marks))} is not valid YAML ({error.problem}). "
            "Use plain spaces, not tabs or no-break spaces, and put quotes around a text with a colon."
        ) from error
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError(f"Line {line} has a character that YAML does not allow. Type it again.") from error
    return node


def _is_blank(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and node.style is None and not node.value


class _Builder:
    """Counts what it builds, since an alias can repeat a value any number of times."""

    _values = _characters = 0

    def value(self, node: yaml.Node, depth: int) -> Any:
        self._values += 1
        _check(node.start_mark.line + 1, depth, self._values)
        if isinstance(node, yaml.MappingNode):
            return self.mapping(node, depth + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, depth + 1) for item in node.value]
        assert isinstance(node, yaml.ScalarNode)
        return None if node.style is None and node.value in _NULLS else self._text(node)

    def mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        for place, (key, value) in enumerate(node.value):
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(f"Line {line}: A key must be plain text. Put quotes around it.")
            if key.value == "<<" and key.style is None:
                raise InputError(f"Line {line}: Merging with << is not supported. Write the keys out.")
            if (name := self._text(key)) in settings:
                raise InputError(f"Line {line}: The key {name!r} is there twice. Remove or rename one.")
            settings[name] = self.value(value, depth)
            if node.flow_style and place and _is_blank(value) and not _is_blank(node.value[place - 1][1]):
                raise InputError(
                    f"Line {line}: {name[:80]!r} has no value. Between braces a comma ends a text, so put quotes "
                    "around a text that has one."
                )
        return settings

    def _text(self, node: yaml.ScalarNode) -> str:
        self._characters += len(node.value)
        if self._characters > limits.TASK_FILE_BYTES:
            raise LimitError(
                f"Line {node.start_mark.line + 1}: Aliases make the file too large. Remove them."
            )
        # JSON escapes an emoji as two surrogates, which PyYAML leaves apart.
        text: str = node.value
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
