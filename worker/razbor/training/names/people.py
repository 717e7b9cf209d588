"""Made-up people for the ranker to tell apart, built from pairs of single words."""

import random
from collections.abc import Callable, Sequence
from itertools import accumulate

from razbor.training.names.contrast import Pair, Words

Word = tuple[str, str]
"""In two scripts."""

GIVEN_NAMES = 150
_RUSSIAN_GIVEN_NAMES = 40
# In Cyrillic and in Latin: for a man, then for a woman.
_SURNAME_ENDINGS = (
    (("ов", "ov"), ("ова", "ova")),
    (("ин", "in"), ("ина", "ina")),
    (("ский", "sky"), ("ская", "skaya")),
    (("енко", "enko"), ("енко", "enko")),
    (("", ""), ("", "")),
)
_GIVEN_ENDINGS = (("", ""), ("а", "a"))
_PATRONYMIC_ENDINGS = (("ович", "ovich"), ("овна", "ovna"))


def _common(words: Sequence[Word], count: int, draw: random.Random) -> Callable[[], Word]:
    """Draws from a few of the words, of which some are far commoner than the rest."""
    few, weights = draw.sample(words, count), list(accumulate(1 / (rank + 3) for rank in range(count)))
    return lambda: draw.choices(few, cum_weights=weights)[0]


def _stems(
    unseen: Sequence[Word], rest: Sequence[Word], size: int, asked: int, few: int, draw: random.Random
) -> list[list[Word]]:
    """Surname, given name and middle name. Many people have kin, with their surname and maybe another word."""
    common, kin_share = _common(unseen, few, draw), draw.choice((0.1, 0.5))
    people: list[list[Word]] = []
    for number in range(size):
        surname = (
            common() if draw.random() < 0.1 else draw.choice(unseen if number < asked else rest or unseen)
        )
        parts = [surname, common(), common()]
        if people and draw.random() < kin_share:
            kin = people[draw.randrange(min(asked, number) if draw.random() < 3 * asked / size else number)]
            for place in {0, draw.randrange(3)}:
                parts[place] = kin[place]
            if draw.random() < 0.1:
                parts = draw.choice((kin, kin[::-1]))
        people.append(parts)
    return people


def _pair(words: Sequence[Word]) -> Pair:
    return [word[0] for word in words], [word[1] for word in words]


def any_people(
    unseen: Sequence[Word], rest: Sequence[Word], size: int, asked: int, draw: random.Random
) -> list[Pair]:
    """The first so many have only unseen words."""
    middle_share = draw.choice((0.2, 0.9, 1))
    stems = _stems(unseen, rest, size, asked, GIVEN_NAMES, draw)
    return [_pair(parts[: 2 + (draw.random() < middle_share)]) for parts in stems]


def russian_stems(words: Sequence[Word]) -> list[Word]:
    """Those of the words, Cyrillic first, that can take an ending."""
    return [
        word
        for word in words
        if word[0][-1] in "бвгдзклмнпрстф" and word[1][-1] in "bvgdzklmnprstf" and len(word[0]) < 8
    ]


def russian_people(
    unseen: Sequence[Word], rest: Sequence[Word], size: int, asked: int, draw: random.Random
) -> list[Pair]:
    """Here an ending is all that tells a sister from a brother, and a surname from a patronymic."""
    people = []
    for stems in _stems(unseen, rest, size, asked, _RUSSIAN_GIVEN_NAMES, draw):
        woman = draw.randrange(2)
        surname = _SURNAME_ENDINGS[len(stems[0][0]) % 2 and ord(stems[0][0][0]) % len(_SURNAME_ENDINGS)]
        endings = (own[woman] for own in (surname, _GIVEN_ENDINGS, _PATRONYMIC_ENDINGS))
        people.append(
            _pair([(stem[0] + end[0], stem[1] + end[1]) for stem, end in zip(stems, endings, strict=True)])
        )
    return people


def shortened(name: Words, draw: random.Random, share: float) -> Words:
    """Without its middle name, or with initials."""
    if len(name) == 3 and draw.random() < share:
        name = name[:2]
    if len(name) > 1 and draw.random() < share / 2:
        whole = draw.choice((1, 1, len(name) - 1))
        name = [*name[:whole], *(word[0] for word in name[whole:])]
    return name
