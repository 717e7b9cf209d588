"""Which label columns lie inside one another, and the tree that they make."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple, TypeVar

from razbor.contracts import limits
from razbor.contracts.options import NONE
from razbor.kinds.options.spellings import bare
from razbor.pipeline.drafting.tidying import Tidied

Path = tuple[str, ...]
Parent = TypeVar("Parent", str, Path)

# These stand under many parents, and say nothing of whether the columns nest.
_CATCH_ALL = re.compile(r"(проч|друг|ин|разн|остальн)(ее|ое|ие|ые|ая|ой)\b|other|misc")
# A name is spread if fewer of its rows are under one parent. A tree may have so many such names and rows.
_AT_HOME, _SPREAD_NAMES, _SPREAD_ROWS = 0.8, 0.25, 0.35
# Of the wrong guesses at a parent, those that may remain once the other names are known.
_UNEXPLAINED = 0.15
_STRAY_ROWS, _STRAY_SHARE = 2, 0.02


def chains(columns: Sequence[Tidied]) -> list[list[Tidied]]:
    """Each from its top level down. A column that nests with no other is a chain of its own."""
    left, found = sorted(columns, key=lambda own: -len(own.counts)), []
    pairs = {(own.column, other.column) for own in left for other in left if _nests(own, other)}
    # With names that repeat, a column may have fewer values than the one above it.
    left.sort(key=lambda own: -sum(child == own.column for child, _ in pairs))
    while left:
        chain = [left.pop(0)]
        for other in list(left):
            if (chain[0].column, other.column) in pairs and len(chain) < limits.TREE_LEVELS:
                chain.insert(0, other)
                left.remove(other)
        found.append(chain)
    return sorted(found, key=lambda chain: min(map(columns.index, chain)))


def _nests(child: Tidied, parent: Tidied) -> bool:
    if child is parent or child.yes_no or parent.yes_no:
        return False
    homes = _parents(zip(child.labels, parent.labels, strict=True))
    if _branching(homes) <= _branching(_parents(zip(parent.labels, child.labels, strict=True))):
        return False
    # A name that is there once would fit any parent.
    seen = [own for name, own in homes.items() if own.total() > 1 and not _CATCH_ALL.match(bare(name))]
    firm = [own for own in seen if max(own.values()) >= _AT_HOME * own.total() or _strays(own) == _away(own)]
    rows, firm_rows = (sum(own.total() for own in names) for names in (seen, firm))
    if len(firm) < (1 - _SPREAD_NAMES) * len(seen) or firm_rows < (1 - _SPREAD_ROWS) * rows:
        return False
    tops: Counter[str] = Counter()
    for own in firm:
        tops.update(own)
    return len(tops) > 1 and sum(map(_away, firm)) <= max(1, _UNEXPLAINED * _away(tops))


def _branching(homes: Mapping[str, Counter[str]]) -> int:
    """Names, with one for each parent of a catch-all. The finer of two columns has more."""
    return sum(len(own) if _CATCH_ALL.match(bare(name)) else 1 for name, own in homes.items())


def _parents(pairs: Iterable[tuple[str, Parent]]) -> dict[str, Counter[Parent]]:
    found: defaultdict[str, Counter[Parent]] = defaultdict(Counter)
    for (name, parent), rows in Counter(pairs).items():
        if name and parent:
            found[name][parent] = rows
    return dict(found)


def _away(rows: Counter[Parent]) -> int:
    """The rows that are not under the commonest parent."""
    return rows.total() - max(rows.values())


def _strays(rows: Counter[Parent]) -> int:
    """Those of them that are too few to make an option of their own."""
    most = max(rows.values())
    few = min(most / 2, max(_STRAY_ROWS, _STRAY_SHARE * most))
    return sum(own for own in rows.values() if own <= few)


class Stray(NamedTuple):
    path: Path
    under: str
    rows: int


@dataclass(frozen=True)
class Grown:
    rows: dict[Path, int]
    """Every node after its parent, with the rows at or under it. The commonest come first."""
    strays: list[Stray]

    @property
    def inner(self) -> set[Path]:
        return {path[:-1] for path in self.rows if len(path) > 1}

    def keys(self) -> dict[Path, str]:
        """A name that several options share gets its path, except at the top."""
        times, inner = Counter(path[-1] for path in self.rows), self.inner
        keys: dict[Path, str] = {}
        taken = {*times, NONE}
        for path in self.rows:
            name = key = path[-1]
            reserved = name == NONE and (len(path) > 1 or path in inner)
            if reserved or (len(path) > 1 and times[name] > 1):
                key = " / ".join(path)[-limits.OPTION_CHARACTERS + 10 :].strip()
                key = next(own for n in count(1) if (own := f"{key} {n}" if n > 1 else key) not in taken)
                taken.add(key)
            keys[path] = key
        return keys


def grown(levels: Sequence[Tidied]) -> Grown:
    """Level by level, each row moves down from the node that its cells have reached."""
    reached: list[Path] = [()] * len(levels[0].labels)
    strays = []
    for level in levels:
        parents = _parents(zip(level.labels, reached, strict=True))
        homes = {}
        for name, own in parents.items():
            if _strays(own) == _away(own) and (len(own) == 1 or not _CATCH_ALL.match(bare(name))):
                (home, _), *others = own.most_common()
                homes[name] = home
                strays += [Stray((*home, name), other[-1], rows) for other, rows in others]
        for row, name in enumerate(level.labels):
            above = homes.get(name, reached[row])
            if name and (above or name not in parents):
                reached[row] = (*above, name)
    rows = Counter(path[:depth] for path in reached for depth in range(1, len(path) + 1))

    def place(path: Path) -> list[tuple[int, str]]:
        return [(-rows[path[: depth + 1]], name) for depth, name in enumerate(path)]

    return Grown({path: rows[path] for path in sorted(rows, key=place)}, strays)
