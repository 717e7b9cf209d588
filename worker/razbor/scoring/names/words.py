"""A name as its words, with all that must not matter taken out."""

import re
import unicodedata

_SEPARATORS = re.compile(r"[\s.,;:()\[\]{}<>/\\|_=+*\"«»“”„·•・‧־\-‐‑‒–—−]+")
# Stress marks, Hebrew and Arabic vowel points, and what is invisible.
_SILENT = r"[\u0300\u0301\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u0652\u00ad\u200b-\u200f\u202a-\u202e\ufeff]"
_IGNORED = re.compile(_SILENT)
_SAME = str.maketrans("ё’‘ʼ`´׳", "е''''''")


def words_of(name: str) -> list[str]:
    plain = _IGNORED.sub("", unicodedata.normalize("NFKC", name.translate(_SAME))).lower().translate(_SAME)
    return [word for word in _SEPARATORS.split(plain) if any(map(str.isalnum, word))]
