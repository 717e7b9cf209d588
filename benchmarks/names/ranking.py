"""Where the right name ranks among 10,000: razbor, its encoder alone, and two peers."""

import random

import iuliia
import numpy as np
from anyascii import anyascii
from benchmarks.learning.judging import print_header, print_row
from benchmarks.names.data import families, people
from rapidfuzz import fuzz
from rapidfuzz.process import cdist

from razbor.contracts.model import DEFAULT_EMBEDDER, NAME_ENCODER
from razbor.scoring import models
from razbor.scoring.checkpoints import locate
from razbor.scoring.names.index import NameIndex
from razbor.scoring.names.lexicon import Lexicon
from razbor.scoring.names.words import words_of

QUERIES, REGISTRY = 1_000, 10_000
RULES = (
    iuliia.ICAO_DOC_9303,
    iuliia.WIKIPEDIA,
    iuliia.GOST_779,
    iuliia.BGN_PCGN,
    iuliia.ALA_LC,
    iuliia.SCIENTIFIC,
)


def _ranks(scores, right):
    """A tie counts as the middle of the tied places."""
    own = scores[np.arange(len(right)), right][:, None]
    return (scores > own).sum(axis=1) + ((scores == own).sum(axis=1) + 1) / 2


def transliterated(asked, stored, right):
    plain = [[anyascii(name).lower() for name in names] for names in (asked, stored)]
    return _ranks(cdist(*plain, scorer=fuzz.ratio), right)


def embedded(asked, stored, right):
    embedder = models.load_embedder(locate.resolve_embedder(DEFAULT_EMBEDDER))
    one, other = (embedder.embed(names)[:, 0] for names in (asked, stored))
    return _ranks(one @ (other / np.linalg.norm(other, axis=1, keepdims=True)).T, right)


def encoder_alone(asked, stored, right):
    lexicon = Lexicon(models.load_names(NAME_ENCODER).vectors)
    one, other = (lexicon.sums(lexicon.add([words_of(name) for name in names])) for names in (asked, stored))
    return _ranks((one @ other.T).numpy(), right)


def razbor(asked, stored, right):
    index = NameIndex(models.load_names(NAME_ENCODER))
    index.add([str(place) for place in range(len(stored))], stored)
    found = index.find(asked).keys
    return np.array(
        [
            keys.index(str(own)) + 1 if str(own) in keys else np.inf
            for keys, own in zip(found, right, strict=True)
        ]
    )


METHODS = {
    "anyascii and rapidfuzz": transliterated,
    "Embedding model": embedded,
    "Encoder alone": encoder_alone,
    "razbor": razbor,
}


def run(data):
    sets, draw = families(data), random.Random(0)
    made = people(sets["russian"], sets["russian"], REGISTRY, middle=False)
    sets["russian, full names by rule"] = [
        (native, draw.choice(RULES).translate(native)) for native, _ in made
    ]
    print_header("Names", "Asked in", "Among", *METHODS, "razbor's recall@10")
    for name, pairs in sets.items():
        for side, script in enumerate(("native", "Latin")):
            stored = list(dict.fromkeys(pair[1 - side] for pair in pairs))[:REGISTRY]
            places = {spelling: place for place, spelling in enumerate(stored)}
            asked, right = zip(
                *((pair[side], places[pair[1 - side]]) for pair in pairs[:QUERIES]), strict=True
            )
            ranks = [method(list(asked), stored, np.array(right)) for method in METHODS.values()]
            print_row(
                [
                    name,
                    script,
                    len(stored),
                    *(((own <= 10) / own).mean() for own in ranks),
                    (ranks[-1] <= 10).mean(),
                ]
            )
