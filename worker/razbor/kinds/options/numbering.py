"""A question's keys as the numbers that a fit works with."""

import numpy as np

from razbor.contracts.model import ModelRef
from razbor.contracts.options import NONE
from razbor.deciding.inputs import OptionWords
from razbor.kinds.options.answers import Choice
from razbor.kinds.options.embedding import vectors_of


def numbers_of(answer: Choice) -> dict[str, int]:
    """All that a label may name: the options, a tree's branches, then "none of these"."""
    return {key: number for number, key in enumerate({**own_words(answer), NONE: None})}


def option_words(answer: Choice, embedder: ModelRef | None) -> OptionWords:
    worded, tree, numbers = own_words(answer), answer.question.tree, numbers_of(answer)
    words = tuple(worded.values())
    vectors = vectors_of(words, embedder)
    if tree is None or not tree.nested:
        return OptionWords(words, vectors, answer.ordered)
    paths = [[numbers[tree.at_level(key, level + 1)] for level in range(tree.height)] for key in worded]
    return OptionWords(words, vectors, answer.ordered, len(tree.inner), np.array(paths))


def own_words(answer: Choice) -> dict[str, str]:
    """Leaves first. Each has only its own words, since the signals weigh its ancestors' beside them."""
    tree = answer.question.tree
    if tree is None or not tree.nested:
        return answer.options(None)
    return {key: tree.words[key] for key in sorted(tree.words, key=tree.inner.__contains__)}
