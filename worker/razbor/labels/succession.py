"""What labels that were given under other lists of options mean under today's."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from razbor.contracts.options import NONE
from razbor.contracts.tree import Tree
from razbor.labels import pools


@dataclass(frozen=True)
class Change:
    """What one version did to the options. Labels from before it cannot speak for the rows that it touches."""

    pool: str
    before: frozenset[int]
    """The versions whose labels were given without it."""
    added: tuple[str, ...] = ()
    split: tuple[str, ...] = ()
    """New leaves under what was a leaf. They take rows from that one alone."""
    removed: tuple[str, ...] = ()
    moved: tuple[str, ...] = ()
    left: tuple[str, ...] = ()
    """The branches that the `moved` leaves were under."""


@dataclass(frozen=True)
class Succession:
    """Versions are named by their ids."""

    same: frozenset[int]
    """The versions with today's options, whatever their names."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    changes: tuple[Change, ...] = ()
    """Newest first."""


@lru_cache(maxsize=256)
def succession(today: Tree, versions: tuple[tuple[int, Tree], ...], *, ordered: bool) -> Succession:
    """`versions` asked the same question, and come oldest first. A level more or less changes all of a scale."""
    renamed = _renamed(today, [tree for _, tree in versions])
    same, lacking = set(), defaultdict[tuple[str, str], set[int]](set)
    for version, tree in versions:
        found = _differences(tree, today, renamed)
        if not any(found.values()):
            same.add(version)
        elif not ordered and 2 * len(found["added"]) <= len(today.leaves):
            for kind, keys in found.items():
                for key in keys:
                    lacking[kind, key].add(version)
    return Succession(frozenset(same), renamed, _by_version(lacking, [own for own, _ in versions]))


def _renamed(today: Tree, trees: list[Tree]) -> dict[str, str]:
    """`was` holds for good, so it may be deleted from the file. Options cut from under a leaf become that leaf."""
    steps: dict[str, str] = {}
    for tree in (*trees, today):
        # A key that is back has undone its renaming.
        steps = {former: key for former, key in steps.items() if former not in tree.words} | tree.renamed
    renamed = {}
    for former in steps.keys() - today.words.keys():
        chain = [former]
        while chain[-1] not in today.words and steps.get(chain[-1], former) not in chain:
            chain.append(steps[chain[-1]])
        if len(chain) > 1:
            renamed[former] = chain[-1]
    for tree in trees:
        for key, path in tree.paths.items():
            kept = [now for step in path if (now := renamed.get(step, step)) in today.words]
            if kept and kept[-1] in today.leaves and renamed.get(key, key) not in today.words:
                renamed[key] = kept[-1]
    return renamed


def _differences(tree: Tree, today: Tree, renamed: Mapping[str, str]) -> dict[str, set[str]]:
    """Today's keys, by the fields of a `Change`."""
    paths = [[renamed.get(step, step) for step in tree.path(leaf)] for leaf in tree.leaves]
    leaves = {path[-1] for path in paths}
    new = today.leaves.keys() - {step for path in paths for step in path} - {NONE}
    added = {key for key in new if leaves.isdisjoint(today.path(key))}
    moves = [
        (path[-1], branch)
        for path in paths
        for branch in path[:-1]
        if path[-1] in today.leaves and not today.holds(branch, path[-1])
    ]
    return {
        "added": added,
        "split": new - added,
        "removed": leaves - today.words.keys() - {NONE},
        "moved": {leaf for leaf, _ in moves},
        "left": {branch for _, branch in moves},
    }


def _by_version(lacking: Mapping[tuple[str, str], set[int]], versions: list[int]) -> tuple[Change, ...]:
    """A change is named for the version that brought it, so that its pool outlives later versions."""
    keys: defaultdict[tuple[int, frozenset[int]], dict[str, tuple[str, ...]]] = defaultdict(dict)
    for (kind, key), without in sorted(lacking.items()):
        after = [own for own in versions if own not in without]
        # Apart by the versions that lacked it, since some of those were never used.
        own = keys[next((own for own in after if own > min(without)), after[0]), frozenset(without)]
        own[kind] = (*own.get(kind, ()), key)
    newest = sorted(keys, key=lambda own: (own[0], len(own[1])), reverse=True)
    return tuple(Change(pools.of_change(first), before, **keys[first, before]) for first, before in newest)
