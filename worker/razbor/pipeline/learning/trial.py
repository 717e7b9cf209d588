"""A task's fit on a labelled file, as a worker would make it, with no database."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from razbor.contracts.errors import ModelError
from razbor.contracts.model import NO_MODEL
from razbor.contracts.settings import Settings
from razbor.contracts.task import Task
from razbor.kinds.judge import Fit, Lesson
from razbor.kinds.options.embedding import embedder_of
from razbor.kinds.options.predictor import OptionPredictor
from razbor.labels.facts import Fact
from razbor.labels.fairness import Label, Terms, labels_of
from razbor.pipeline.learning.acceptance import Acceptance, at_rate, unchecked
from razbor.pipeline.learning.fit import seen_by_model
from razbor.pipeline.learning.task_labels import keys_of
from razbor.pipeline.working.decide import mark_watched
from razbor.scoring.checkpoints.locate import resolve_embedder
from razbor.store.catalog.tasks import Learner, Version


@dataclass(frozen=True)
class Trial:
    """All are by slot. A question with no label has no fit."""

    version: Version
    labels: Sequence[list[Label]]
    fits: Mapping[int, Fit]
    as_written: Mapping[int, Acceptance]

    @property
    def uses_model(self) -> bool:
        return self.version.model != NO_MODEL and any(fit.method != "signals" for fit in self.fits.values())


def unstored_version(task: Task, settings: Settings) -> Version:
    try:
        model = OptionPredictor().pin(task.model or settings.model)
    except ModelError as error:
        raise ModelError(f"{error} With `--model none`, labels and the options' words decide.") from error
    version = Version(task, model, [Learner(slot, *own) for slot, own in enumerate(task.asked.items())])
    if task.embedder is not None:
        return replace(version, embedder=resolve_embedder(task.embedder))
    return replace(version, embedder=embedder_of(None, version, settings.embedder) or NO_MODEL)


def try_facts(version: Version, facts: Sequence[Sequence[Fact]]) -> Trial:
    """If the errors of a dated history rose for good, it is fitted again, and only its later part is fair."""
    first = _tried(version, facts)
    learners = list(version.learners)
    for slot, found in first.as_written.items():
        if (target := learners[slot].question.review.target) and found.tested.value is not None:
            since = found.assessment.changed_at(found.tested.value, target)
            learners[slot] = replace(learners[slot], fair_since=since)
    changed = any(own.fair_since for own in learners)
    return _tried(replace(version, learners=learners), facts) if changed else first


def fit_unstored(version: Version, labels: Sequence[list[Label]]) -> dict[int, Fit]:
    lessons = {slot: Lesson(own) for slot, own in enumerate(labels) if own}
    fits = OptionPredictor().fit(None, version, lessons, str(version.embedder))
    for slot, fit in fits.items():
        mark_watched(version, [version.learners[slot]], fit.labels, [fit.verdicts])
    return fits


def _tried(version: Version, facts: Sequence[Sequence[Fact]]) -> Trial:
    seen, now, labels = seen_by_model(version), datetime.now(UTC), []
    for learner, own in zip(version.learners, facts, strict=True):
        keys = keys_of(learner)
        terms = Terms(
            keys=keys and set(keys),
            fair_since=learner.fair_since,
            seen=seen,
            clue_columns=version.task.clue_columns,
        )
        labels.append(labels_of([fact._replace(stored_at=now) for fact in own], terms))
    fits, found = fit_unstored(version, labels), {}
    for slot, fit in fits.items():
        question = version.learners[slot].question
        target = question.review.target
        found[slot] = unchecked(question, fit) if target is None else at_rate(question, fit, target)
    return Trial(version, labels, fits, found)
