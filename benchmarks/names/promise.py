"""The accepted error when a third of the names asked for are not in the registry, over many draws of labels."""

import numpy as np
from benchmarks.learning.judging import print_header, print_row
from benchmarks.names.data import families, people

from razbor.contracts.model import NAME_ENCODER
from razbor.deciding.promise.threshold import choose_threshold
from razbor.kinds.match.scale import cross_fit_scale, too_close
from razbor.scoring import models
from razbor.scoring.names.index import SHOWN, NameIndex

MAX_ERROR = 0.05
NAMES, ASKED, LABELS, DRAWS = 12_000, 6_000, 1_000, 50


def _searched(pairs):
    """Each name's scores, and the place of its answer among them: SHOWN for "none", -1 if it was not found."""
    pairs = list({latin.casefold(): (native, latin) for native, latin in pairs}.values())[:NAMES]
    kept = [place for place in range(len(pairs)) if place % 3 or place >= ASKED]
    index = NameIndex(models.load_names(NAME_ENCODER))
    index.add([str(place) for place in kept], [pairs[place][1] for place in kept])
    found = index.find([native for native, _ in pairs[:ASKED]])
    places = [keys.index(str(place)) if str(place) in keys else -1 for place, keys in enumerate(found.keys)]
    return found.scores, np.where(np.arange(ASKED) % 3, places, SHOWN)


def _draw(scores, answers, seed):
    labels, rest = np.split(np.random.default_rng(seed).permutation(ASKED), [LABELS])
    scale, held_out, _ = cross_fit_scale(scores[labels], answers[labels], np.ones(LABELS, bool))
    free = ~too_close(scores)
    wrong = held_out.argmax(axis=1) != answers[labels]
    cut = choose_threshold(held_out.max(axis=1)[free[labels]], wrong[free[labels]], MAX_ERROR).value
    shares = scale.probabilities(scores[rest])
    accepted, wrong = (
        free[rest] & (shares.max(axis=1) >= (cut or np.inf)),
        shares.argmax(axis=1) != answers[rest],
    )
    return (
        1 - wrong.mean(),
        accepted.mean(),
        (accepted & wrong).mean(),
        (accepted & wrong)[answers[rest] == SHOWN].mean(),
    )


def run(data):
    sets = families(data)
    sets["russian, made full names"] = people(sets["russian"], sets["russian"], NAMES)
    print_header(
        "Names", "Accuracy", "Accepted", "Their error", "Draws above the target", "Absent names matched"
    )
    for name, pairs in sets.items():
        scores, answers = _searched(pairs)
        accuracy, accepted, errors, matched = np.array(
            [_draw(scores, answers, seed) for seed in range(DRAWS)]
        ).T
        error, above = errors.sum() / max(accepted.sum(), 1e-9), int((errors > MAX_ERROR * accepted).sum())
        print_row([name, accuracy.mean(), accepted.mean(), error, above, matched.mean()])
