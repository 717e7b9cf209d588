"""What the model says of rows with no help from labels. In a large list it reads only a shortlist."""

import numpy as np

from razbor.contracts.model import NO_MODEL
from razbor.deciding.inputs import Floats, Ints, ask
from razbor.deciding.options.blend import LONGEST_SHORTLIST, MOST_PAIRS, among_leading, within_shortlist
from razbor.deciding.options.temperature import Temperature
from razbor.kinds.options.answers import Choice
from razbor.kinds.options.sheet import ScoreSheet
from razbor.kinds.options.words import WordScorer
from razbor.store.catalog.tasks import Version


def most_pairs(version: Version, answer: Choice) -> int | None:
    """How many options of a row the cross-encoder may score. None if all."""
    tree = answer.question.tree
    if tree is None or not tree.is_large or version.task.scoring == "exact" or version.model == NO_MODEL:
        return None
    return MOST_PAIRS if len(tree.leaves) > MOST_PAIRS else None


def unaided_probabilities(sheet: ScoreSheet, shipped: Temperature, urgent: Ints) -> Floats:
    """The likeliest of the `urgent` options are on a shortlist too, however unlike the text their words are."""
    if sheet.most is None:
        return shipped.probabilities(sheet.score(sheet.offered))
    words = WordScorer(sheet.embedder)
    likeness = np.array([own.values for own in words.score(sheet.asks)])
    asked = among_leading(likeness, sheet.most)
    asked[:, urgent] |= among_leading(likeness[:, urgent], LONGEST_SHORTLIST)
    return within_shortlist(shipped.logits(ask(sheet.score, asked)), likeness / words.temperature)
