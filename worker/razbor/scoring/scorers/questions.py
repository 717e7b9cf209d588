"""What the families that word an ask for themselves need to know of it."""

import re

from razbor.scoring.scorer import Ask

_CYRILLIC = re.compile("[а-яё]", re.IGNORECASE)
_BARE_YES = frozenset({"да", "yes", "верно", "истина", "true"})


def is_russian(words: str) -> bool:
    return _CYRILLIC.search(words) is not None


def is_bare(ask: Ask) -> bool:
    """A yes/no ask whose options say no more than yes and no."""
    return ask.yes_no and ask.options[0].casefold() in _BARE_YES


def question_of(ask: Ask) -> str:
    """For models that must be asked something, also when the task has no question."""
    if ask.question:
        return ask.question
    if is_russian(ask.text):
        return "Как оценить этот текст?" if ask.ordered else "О чём этот текст?"
    return "How would you rate this text?" if ask.ordered else "What is the topic of this text?"
