"""Finds a task's `review.watch` words in a text, in any grammatical form."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

# Other words that may stand among those of a phrase: «запах бытового газа».
_BETWEEN = 2
_WORD = re.compile(r"[^\W_](?:[^\W_]|[\u00ad\u0300-\u036f\u200b-\u200d])*")
_CYRILLIC = re.compile("[а-я]")
_LATIN = re.compile("[a-z]+")
_LOOKALIKES = str.maketrans("aeopcxykmthb", "аеорсхукмтнв")


class Watch:
    def __init__(self, phrases: Sequence[str]) -> None:
        self._phrases = [[_forms(word) for word in _WORD.findall(phrase)] for phrase in phrases]
        self._all = frozenset().union(*(forms for phrase in self._phrases for forms in phrase))

    def find(self, text: str) -> tuple[int, int] | None:
        """Where a phrase stands, its words in any order."""
        if not self._all or self._all.isdisjoint(map(_key, _WORD.findall(text))):
            return None
        words = list(_WORD.finditer(text))
        keys = [_key(word[0]) for word in words]
        for start in (place for place, key in enumerate(keys) if key in self._all):
            for phrase in self._phrases:
                near = range(start, min(start + len(phrase) + _BETWEEN, len(keys)))
                places = [next((at for at in near if keys[at] in forms), None) for forms in phrase]
                if len(found := [at for at in places if at is not None]) == len(phrase):
                    return words[min(found)].start(), words[max(found)].end()
        return None


watch_for = lru_cache(maxsize=64)(Watch)


@lru_cache(maxsize=2**16)
def _key(word: str) -> str:
    """A Russian word as it stands, without what typing changes; an English one by its stem."""
    plain = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", word).casefold())).replace("ё", "е")
    if _LATIN.fullmatch(plain):
        import snowballstemmer

        return str(snowballstemmer.stemmer("english").stemWord(plain))
    return plain.translate(_LOOKALIKES) if _CYRILLIC.search(plain) else plain


def _forms(word: str) -> frozenset[str]:
    """Stems will not do for Russian: «огонь» gives «огня», and «пожар» must not give «пожарить»."""
    key = _key(word)
    readings = _morphology().parse(key) if _CYRILLIC.search(key) else ()
    return frozenset({key, *(_key(form.word) for reading in readings for form in reading.lexeme)})


@cache
def _morphology() -> Any:
    from pymorphy3 import MorphAnalyzer

    return MorphAnalyzer()
