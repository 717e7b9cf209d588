"""A name as its words, with all that must not matter taken out."""

import re
import unicodedata

# Also between a surname and an initial that was typed with no space.
_SEPARATORS = re.compile(r"[\s.,;:()\[\]{}<>/\\|_=+*\"«»“”„·•・‧־\-‐‑‒–—−]+|(?<=[а-яё])(?=[А-ЯЁ]\.)")
# Stress marks, Hebrew and Arabic vowel points, and what is invisible.
_SILENT = re.compile(
    r"[\u0300\u0301\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u0652\u00ad\u200b-\u200f\u202a-\u202e\ufeff\ufffd]"
)
_APOSTROPHES = str.maketrans("’‘ʼ`´׳", "''''''")
_LATIN, _CYRILLIC = re.compile("[a-zë]"), re.compile("[а-я]")
_LOOKALIKES = "aeëopcxykmthb", "аееорсхукмтнв"
_TO_CYRILLIC, _TO_LATIN = (
    str.maketrans(*_LOOKALIKES),
    str.maketrans(*(side[::-1] for side in _LOOKALIKES[::-1])),
)
_ENDS_IN_INITIALS = re.compile(r"[а-яё]\W+[А-ЯЁ]{2}\W*$")


def words_of(name: str) -> list[str]:
    return [_plain(word) for word in _as_typed(name)]


def with_initials(name: str) -> list[str] | None:
    """The other reading of a name in which two letters may be initials with no dots, if it has one."""
    typed = _as_typed(name)
    doubtful = [len(word) == 2 and word.isalpha() and (word.isupper() or name.islower()) for word in typed]
    if sum(doubtful) != 1 or len(typed) != 2:
        return None
    return [
        _plain(part)
        for word, split in zip(typed, doubtful, strict=True)
        for part in (word if split else [word])
    ]


def likeliest_words(name: str) -> list[str]:
    """For a name that gets one reading only. «Иванов ИИ» has initials, and «ЛИ Иван» has none."""
    return (_ENDS_IN_INITIALS.search(name) and with_initials(name)) or words_of(name)


def _as_typed(name: str) -> list[str]:
    composed = _SILENT.sub("", unicodedata.normalize("NFKC", name.translate(_APOSTROPHES)))
    return [word for word in _SEPARATORS.split(composed) if any(map(str.isalnum, word))]


def _plain(word: str) -> str:
    """Scanning and a wrong keyboard layout mix in letters of the other alphabet that look the same."""
    word = word.lower().replace("ё", "е")
    if not (_CYRILLIC.search(word) and _LATIN.search(word)):
        return word
    for table, other in ((_TO_CYRILLIC, _LATIN), (_TO_LATIN, _CYRILLIC)):
        if not other.search(mended := word.translate(table)):
            return mended
    return word
