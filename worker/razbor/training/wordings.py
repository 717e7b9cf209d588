"""Wordings made from a task's own: its keys, their sound in Cyrillic, and clipped forms."""

import re
from collections.abc import Callable, Mapping

CLIPPED_LETTERS = 4
_WORD = re.compile(r"[^\W\d_]+")
_CONSONANT = "[bcdfgklmnprstvz]"

# How English sounds in Russian office talk: news is ньюс, weather вэзер. The first rule that fits wins.
_SOUNDS = {
    "tion": "шн", "cial": "шиал", "ture": "чер", "igh": "ай", "tch": "ч", "sch": "ск", "ea(?=th|d)": "э",
    "sh": "ш", "ch": "ч", "ph": "ф", "zh": "ж", "kh": "х", "ck": "к", "wh": "в", "qu": "кв",
    r"\bth": "т", "th": "з", "ew": "ью", "ee": "и", "ea": "и", "oo": "у", "oa": "оу", "ow": "оу",
    "ay": "ей", "ai": "ей", "ey": "ей", "oy": "ой", "ya": "я", "yu": "ю",
    rf"a(?={_CONSONANT}es?\b)": "ей", rf"i(?={_CONSONANT}es?\b)": "ай",
    rf"(?<=[aeiou]{_CONSONANT})e(?=s?\b)": "", r"\be": "э", r"\by": "й", "c(?=[eiy])": "с",
    "j": "дж", "x": "кс",
    **dict(zip("abcdefghiklmnopqrstuvwyz", "абкдефгхиклмнопкрстуввиз", strict=True)),
}  # fmt: skip
_RULES = re.compile("|".join(f"({spelling})" for spelling in _SOUNDS))
_CYRILLIC = list(_SOUNDS.values())


def transliterated(words: str) -> str:
    return _RULES.sub(lambda found: _CYRILLIC[(found.lastindex or 0) - 1], words.lower())


def clipped(words: str) -> str:
    return _WORD.sub(lambda word: word[0][:CLIPPED_LETTERS], words)


def _spoken(key: str, words: str) -> str:
    """A key that is a number or a code has nothing to say, and the option keeps its words."""
    spaced = " ".join(re.split(r"[\s_-]+", key)).strip()
    return spaced if spaced.replace(" ", "").isalpha() and not spaced.isupper() else words


DERIVED: dict[str, Callable[[str, str], str]] = {
    "keys": _spoken,
    "transliterated": lambda key, words: transliterated(_spoken(key, words)),
    "clipped": lambda key, words: clipped(transliterated(_spoken(key, words))),
}


def derive(name: str, options: Mapping[str, str]) -> tuple[str, ...]:
    """Options that would read alike keep their own words."""
    made = {key: DERIVED[name](key, words) for key, words in options.items()}
    taken = [words.casefold() for words in made.values()]
    own = {words.casefold(): key for key, words in options.items()}
    return tuple(
        words
        if taken.count(words.casefold()) == 1 and own.get(words.casefold(), key) == key
        else options[key]
        for key, words in made.items()
    )
