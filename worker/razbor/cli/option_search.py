"""Finding a tree's options by what a person types. The desk's search.js ranks them in the same way."""

import re
from collections.abc import Mapping, Sequence
from functools import cache

from razbor.contracts.review import ReviewOption

_LATIN = "qwertyuiop[]asdfghjkl;'zxcvbnm,.`{}:\"<>~"
_RUSSIAN = "йцукенгшщзхъфывапролджэячсмитьбюёхъжэбюё"
_OTHER_LAYOUT = str.maketrans(_LATIN + _RUSSIAN[::-1], _RUSSIAN + _LATIN[::-1])
_ENDING = re.compile(r"(?<=[а-я]{3})[аеиоуыэюяйь]{1,2}$")
_WHOLE_KEY, _WHOLE_NAME, _START_OF_KEY = 30, 20, 10


def matching(nodes: Mapping[str, ReviewOption], typed: str) -> list[ReviewOption]:
    """The best match first, in whichever keyboard layout fits better."""
    readings = [_scores(nodes, query) for query in (typed, typed.lower().translate(_OTHER_LAYOUT))]
    scores = max(readings, key=lambda own: max(own.values(), default=0))
    found = [nodes[key] for key in scores]
    return sorted(found, key=lambda node: (-scores[node.key], -(node.probability or 0)))


def _spaced(text: str) -> str:
    """A space on each side lets `in` find the start of a word, or a whole one."""
    words = re.findall(r"[^\W_]+", text.lower().replace("ё", "е"))
    return f" {' '.join(words)} "


def _scores(nodes: Mapping[str, ReviewOption], query: str) -> dict[str, float]:
    """Every word must stand in the node's path or key. One in its own name counts double."""
    whole = _spaced(query)
    words = [
        ((f" {word} ", 4), (f" {word}", 3.5), (f" {_ENDING.sub('', word)}", 3), (word, 1))
        for word in whole.split()
    ]

    def fits(text: str) -> list[float]:
        return [next((worth for form, worth in forms if form in text), 0) for forms in words]

    @cache
    def fits_of_path(key: str | None) -> Sequence[float]:
        if key is None:
            return [0] * len(words)
        return list(map(max, fits(_spaced(nodes[key].words)), fits_of_path(nodes[key].parent)))

    scores = {}
    for node in nodes.values() if words else ():
        name, key = _spaced(node.words), _spaced(node.key)
        best = list(map(max, [2 * own for own in fits(name)], fits_of_path(node.parent), fits(key)))
        if all(best):
            is_code = any(map(str.isdigit, whole)) and key.startswith(whole.rstrip())
            bonus = _WHOLE_KEY if key == whole else _WHOLE_NAME if name == whole else _START_OF_KEY * is_code
            scores[node.key] = bonus + sum(best) / len(best)
    return scores
