"""Generated full names, in Cyrillic and as a passport spells them."""

import random

_LATIN = dict(zip("абвгдезиклмнопрстуф", "abvgdeziklmnoprstuf", strict=True)) | {
    "ж": "zh",
    "ч": "ch",
    "ш": "sh",
    "х": "kh",
    "й": "i",
    "ь": "",
    "ю": "iu",
    "я": "ia",
}
_SYLLABLES = [consonant + vowel for consonant in "бвгджзклмнпрстхчш" for vowel in "аоуие"]
_GIVEN = ("иван", "павел", "роман", "олег", "борис", "степан", "максим", "федор", "захар", "тимур")
_PATRONYMICS = ("иванович", "романович", "олегович", "борисович", "степанович", "максимович", "юрьевич")


def latin(name):
    return "".join(_LATIN.get(letter, letter) for letter in name.lower()).upper()


def people(count, seed=0):
    draw, names = random.Random(seed), {}
    while len(names) < count:
        surname = "".join(draw.choices(_SYLLABLES, k=2)) + draw.choice(("ков", "нин", "лев", "шин"))
        names[f"{surname} {draw.choice(_GIVEN)} {draw.choice(_PATRONYMICS)}".title()] = None
    return list(names)
