"""The option that a person means, however they typed it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache

from razbor.contracts.options import NONE, NONE_WORDS
from razbor.contracts.table import fold
from razbor.contracts.tree import Tree

_SPREADSHEET_WORDS = {"истина": "true", "ложь": "false"}
_NUMBER = re.compile(r"[+-]?\d{1,30}([.,]\d{1,30})?")
_BETWEEN_LEVELS = re.compile(r"\s*(?:->|[/\\>›»→|:])\s*")
_UNSEEN = re.compile("[\"'`«»„“”‘’\u00ad\u200c-\u200f]|[.,;\\s]+$")
_FAILED_FORMULA = re.compile(r"#(N/A|Н/Д|[A-ZА-Я/0]+[!?])")
_DASH = re.compile("[‐-―−]")
_SPACED_MARK = re.compile(r" ?([-,.;:/()№]) ?")
_RUSSIAN_WORD = re.compile(r"\b\w*[а-я]\w*")
_LOOKALIKES = str.maketrans("abcehkmoptxy", "авсенкмортху")
# A comma is common inside one answer, so it parts two only if both are known.
_BETWEEN_ANSWERS = ((re.compile(r"[;|\n]"), any), (re.compile(r",(?!\d)"), all))

Spellings = dict[str, str | None]


def plain(text: str) -> str:
    """A label without what typing and spreadsheets change: case, spacing, ё, `1.0` for `1`."""
    text = " ".join(text.casefold().replace("ё", "е").split())
    if _NUMBER.fullmatch(text):
        return format(Decimal(text.replace(",", ".")).normalize(), "f")
    return _SPREADSHEET_WORDS.get(text, text)


@lru_cache(maxsize=2**15)
def bare(text: str) -> str:
    """`plain`, and without quotes, a last full stop, spaces at marks, and Latin letters in a Russian word."""
    typed = _SPACED_MARK.sub(r"\1", _DASH.sub("-", plain(_UNSEEN.sub("", fold(text)))))
    return _RUSSIAN_WORD.sub(lambda word: word[0].translate(_LOOKALIKES), typed) or text


def means_blank(cell: str) -> bool:
    """How people, and a spreadsheet's failed formula, say that a cell is empty."""
    return not _DASH.sub("", cell).strip("- ") or _FAILED_FORMULA.fullmatch(cell) is not None


def first_answer(cell: str, known: Callable[[str], object]) -> str | None:
    """Of a cell that holds several."""
    for between, enough in _BETWEEN_ANSWERS:
        parts = [part.strip() for part in between.split(cell) if not means_blank(part.strip())]
        if len(parts) > 1 and enough(map(known, parts)):
            return parts[0]
    return None


def key_among(options: Mapping[str, str], given: str) -> str | None:
    return _of_list(tuple(options.items())).get(plain(given))


def key_in(tree: Tree, given: str) -> str | None:
    """Also by a key under `was`, and by a path or its end: `ЖКХ / прочее`."""
    names, paths = _of_tree(tree)
    return tree.renamed.get(given) or names.get(plain(given)) or paths.get(_as_path(given))


def keys_named(tree: Tree, given: str) -> Mapping[str, int]:
    """The options that a cell may mean: 2 for each that is spelt just so, and 1 for the others."""
    return {key: 1 + (given in own) for key, own in _by_bare(tree).get(bare(given), {}).items()}


def key_at(tree: Tree, cells: Sequence[str]) -> str | None:
    """By a cell for each level. The deepest filled one names the option, and those above tell namesakes apart."""
    level = max(place for place, cell in enumerate(cells, 1) if cell)
    own, *above = (keys_named(tree, cell) for cell in reversed(cells) if cell)

    def fit(key: str) -> tuple[object, ...]:
        ancestors = tree.path(key)[-2::-1]
        return (
            [
                named.get(step, 0)
                for named, step in zip(above, (*ancestors, *[""] * len(above)), strict=False)
            ],
            [any(step in named for step in ancestors) for named in above],
            not above and key == cells[level - 1],
            len(ancestors) + 1 == level,
            own[key],
        )

    best = sorted(own, key=fit, reverse=True)[:2]
    return best[0] if len(best) == 1 or (best and fit(best[0]) != fit(best[1])) else None


@lru_cache(maxsize=64)
def _by_bare(tree: Tree) -> Mapping[str, Mapping[str, set[str]]]:
    found: defaultdict[str, dict[str, set[str]]] = defaultdict(dict)
    names = (
        *tree.renamed.items(),
        *((name, key) for key, words in tree.words.items() for name in (key, words)),
    )
    for name, key in names:
        found[bare(name)].setdefault(key, set()).add(name)
    return found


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
