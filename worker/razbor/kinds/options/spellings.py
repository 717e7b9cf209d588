"""The option that a person means, however they typed it."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from functools import lru_cache

from razbor.contracts.options import NONE, NONE_WORDS
from razbor.contracts.tree import Tree

_SPREADSHEET_WORDS = {"истина": "true", "ложь": "false"}
_NUMBER = re.compile(r"[+-]?\d{1,30}([.,]\d{1,30})?")
_BETWEEN_LEVELS = re.compile(r"\s*(?:->|[/\\>›»→|:])\s*")

Spellings = dict[str, str | None]


def plain(text: str) -> str:
    """A label without what typing and spreadsheets change: case, spacing, ё, `1.0` for `1`."""
    text = " ".join(text.casefold().replace("ё", "е").split())
    if _NUMBER.fullmatch(text):
        return format(Decimal(text.replace(",", ".")).normalize(), "f")
    return _SPREADSHEET_WORDS.get(text, text)


def key_among(options: Mapping[str, str], given: str) -> str | None:
    return _of_list(tuple(options.items())).get(plain(given))


def key_in(tree: Tree, given: str) -> str | None:
    """Also by a key under `was`, and by a path or its end: `ЖКХ / прочее`."""
    names, paths = _of_tree(tree)
    return tree.renamed.get(given) or names.get(plain(given)) or paths.get(_as_path(given))


def _as_path(text: str) -> str:
    return "/".join(map(plain, _BETWEEN_LEVELS.split(text)))


@lru_cache(maxsize=64)
def _of_list(options: tuple[tuple[str, str], ...]) -> Spellings:
    """Keys win over words."""
    by_words = _unambiguous((plain(words), key) for key, words in options)
    return dict.fromkeys(NONE_WORDS, NONE) | by_words | _unambiguous((plain(key), key) for key, _ in options)


@lru_cache(maxsize=64)
def _of_tree(tree: Tree) -> tuple[Spellings, Spellings]:
    names = _unambiguous((plain(former), key) for former, key in tree.renamed.items())
    paths = _unambiguous(
        (_as_path("/".join(tree.words[step] if in_words else step for step in path[start:])), key)
        for key, path in tree.paths.items()
        for start in range(len(path) - 1)
        for in_words in (True, False)
    )
    return names | _of_list(tuple(tree.words.items())), paths


def _unambiguous(spelt: Iterable[tuple[str, str]]) -> Spellings:
    """A spelling that fits two options names neither."""
    found: Spellings = {}
    for spelling, key in spelt:
        found[spelling] = key if found.get(spelling, key) == key else None
    return found
