"""A question's options as a tree. A flat list is a tree of one level."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import cached_property

from razbor.contracts import limits
from razbor.contracts.options import NONE, Node

PATH_MARK = " › "
_SHORT_NAME_WORDS = 3
_CATCH_ALL = re.compile(
    r"\W*(проч(ее|ие|ая|ий)|ин(ое|ые|ая|ой)|друг(ое|ие|ая|ой)|разное|others?|misc\w*)\b", re.I
)


class Tree:
    """Raises ValueError for options that make no tree."""

    def __init__(self, options: Mapping[str, str | Node]) -> None:
        nodes = {
            key: Node.model_construct(words=own) if isinstance(own, str) else own
            for key, own in options.items()
        }
        self.words = {key: node.words for key, node in nodes.items()}
        self.paths = {key: _path(key, nodes) for key in nodes}
        """From the top down to each node itself."""
        self.inner = frozenset(node.parent for node in nodes.values() if node.parent is not None)
        self.height = max(map(len, self.paths.values()), default=1)
        self.renamed = _renamed(nodes)
        """The keys under `was`, with the option that replaces each."""

    @property
    def nested(self) -> bool:
        return bool(self.inner)

    @property
    def is_large(self) -> bool:
        """Whether its results keep only the leading probabilities."""
        return self.nested or len(self.words) > limits.ROW_OPTIONS

    @cached_property
    def leaves(self) -> dict[str, str]:
        """With the words that models read: a leaf's own, and as many of its ancestors' as it needs.

        A parent's words draw a cross-encoder to all its leaves, so a leaf that speaks for itself goes alone.
        """
        read = {key: 1 + _needs_parent(words) for key, words in self.words.items() if key not in self.inner}
        for _ in range(self.height - 1):
            readings = {key: self._reading(key, levels).casefold() for key, levels in read.items()}
            times = Counter(readings.values())
            read = {key: levels + (times[readings[key]] > 1) for key, levels in read.items()}
        return {key: self._reading(key, levels) for key, levels in read.items()}

    def _reading(self, key: str, levels: int) -> str:
        return ": ".join(self.words[step] for step in self.paths[key][-levels:])

    def path(self, key: str) -> tuple[str, ...]:
        """Also of "none of these", which stands alone at the top."""
        return self.paths.get(key, (key,))

    def title(self, key: str) -> str:
        return PATH_MARK.join(self.words.get(step, step) for step in self.path(key))

    def at_level(self, key: str, level: int) -> str:
        """Its ancestor so many levels from the top, or itself if it is no deeper."""
        return self.path(key)[:level][-1]

    def holds(self, branch: str, key: str) -> bool:
        """Whether `key` is the `branch` or lies under it."""
        return branch in self.path(key)

    def leaves_under(self, branch: str) -> list[str]:
        return [key for key in self.leaves if self.holds(branch, key)]

    def cut(self, level: int) -> dict[str, str | Node]:
        """The options down to this level."""
        return {
            key: Node(words=self.words[key], parent=path[-2] if len(path) > 1 else None)
            for key, path in self.paths.items()
            if len(path) <= level
        }

    def check(self) -> None:
        """What a task's options must be. A System One call may have one option, or two with the same words."""
        if len(self.words) - len(self.inner) < 2:
            raise ValueError("there must be at least two options" + " with none under them" * self.nested)
        if self.nested and (NONE in self.inner or len(self.path(NONE)) > 1):
            raise ValueError(
                f"the key {NONE!r} means none of the options, so it has no parent and no children"
            )
        siblings = Counter((self.paths[key][-2:-1], words.casefold()) for key, words in self.words.items())
        for (parent, words), count in siblings.items():
            if count > 1:
                under = f" under {parent[0]!r}" if parent else ""
                raise ValueError(f"two options{under} have the same words, {words!r}")


def _needs_parent(words: str) -> bool:
    return len(words.split()) <= _SHORT_NAME_WORDS or _CATCH_ALL.match(words) is not None


def _path(key: str, nodes: Mapping[str, Node]) -> tuple[str, ...]:
    path = [key]
    while (parent := nodes[path[-1]].parent) is not None:
        if parent not in nodes:
            meant = [own for own, node in nodes.items() if parent in (node.words, *node.was)]
            advice = f"Write its key, {meant[0]!r}" if meant else "Add it, or correct the `parent`"
            raise ValueError(f"the parent of {path[-1]!r} is {parent!r}, which is no option's key. {advice}")
        if parent in path:
            circle = " -> ".join(map(repr, [*path[path.index(parent) :], parent]))
            raise ValueError(f"the parents go round in a circle: {circle}")
        path.append(parent)
        if len(path) > limits.TREE_LEVELS:
            raise ValueError(f"{key!r} is deeper than the limit of {limits.TREE_LEVELS} levels")
    return tuple(reversed(path))


def _renamed(nodes: Mapping[str, Node]) -> dict[str, str]:
    renamed: dict[str, str] = {}
    for key, node in nodes.items():
        for former in (own for own in node.was if own != key):
            if former in nodes:
                raise ValueError(
                    f"{key!r} `was` {former!r}, which is still an option. To merge them, remove {former!r}"
                )
            if renamed.setdefault(former, key) != key:
                raise ValueError(
                    f"both {renamed[former]!r} and {key!r} `was` {former!r}, and its labels can go to only one. "
                    f"To split an option, keep it and give the new ones `parent: {former}`"
                )
    return renamed
