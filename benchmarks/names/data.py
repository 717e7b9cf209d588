"""Pairs of spellings, as (native, Latin)."""

import csv
import gzip
import random
from collections import defaultdict
from itertools import accumulate

from razbor.scoring.names.words import words_of

GIVEN_NAMES = 500


def families(data, part="test"):
    """By script and unit, in a fixed random order."""
    found = defaultdict(list)
    with gzip.open(data / "names" / f"{part}.csv.gz", "rt", encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if words_of(row["native"]) and words_of(row["latin"]):
                name = row["script"] + (", full names" if row["unit"] == "full_name" else "")
                found[name].append((row["native"], row["latin"]))
    for pairs in found.values():
        random.Random(0).shuffle(pairs)
    return dict(found)


def people(words, surnames, count, *, middle=True):
    """Distinct full names made of single words. As in life, a few given names are very common."""
    draw, found = random.Random(0), {}
    weights = list(accumulate(1 / (rank + 5) for rank in range(GIVEN_NAMES)))
    while len(found) < count:
        parts = [draw.choice(surnames), *draw.choices(words[:GIVEN_NAMES], cum_weights=weights, k=1 + middle)]
        native, latin = (" ".join(side) for side in zip(*parts, strict=True))
        found[latin] = native
    return [(native, latin) for latin, native in found.items()]
