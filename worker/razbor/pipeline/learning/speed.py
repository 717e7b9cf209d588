"""How fast a version's models read the user's own texts on this machine."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from razbor.contracts.model import NO_MODEL
from razbor.kinds.options.answers import choice_of
from razbor.kinds.options.sheet import asks_for
from razbor.labels.fairness import Label
from razbor.scoring import models
from razbor.store.catalog.tasks import Learner, Version

_TEXTS, _SCORED_TEXTS, _SCORED_OPTIONS = 100, 20, 3


def texts_per_second(version: Version, labels: Sequence[Label]) -> float | None:
    if version.embedder is None or version.embedder == NO_MODEL:
        return None
    embedder, texts = models.load_embedder(version.embedder), [own.text for own in _sample(labels, _TEXTS)]
    return _per_second(len(texts), lambda: embedder.embed(texts))


def pairs_per_second(version: Version, learner: Learner, labels: Sequence[Label]) -> float | None:
    if version.model == NO_MODEL:
        return None
    whole = asks_for(choice_of(learner.question), version.task.clue_columns, _sample(labels, _SCORED_TEXTS))
    asks = [replace(ask, options=ask.options[:_SCORED_OPTIONS]) for ask in whole]
    scorer = models.load_scorer(version.model)
    return _per_second(sum(len(ask.options) for ask in asks), lambda: scorer.score(asks))


def _sample(labels: Sequence[Label], size: int) -> list[Label]:
    return sorted(labels, key=lambda label: label.key)[:size]


def _per_second(count: int, work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return round(count / (time.perf_counter() - started), 1)
