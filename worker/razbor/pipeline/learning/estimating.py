"""What a task would save, from a labelled file. Nothing is stored."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from razbor.contracts.errors import InputError
from razbor.contracts.estimate import (
    Contender,
    Estimate,
    QuestionEstimate,
    Relief,
    Saving,
    WeakOption,
    Workload,
)
from razbor.contracts.labels import Imported
from razbor.contracts.model import NO_MODEL
from razbor.contracts.policy import ReviewPolicy
from razbor.contracts.question import OptionQuestion
from razbor.contracts.report import Rate, Share
from razbor.contracts.settings import Settings
from razbor.contracts.table import Table
from razbor.contracts.task import Task
from razbor.deciding.inputs import sample_of
from razbor.deciding.promise.binomial import least_labels
from razbor.deciding.promise.schedule import audit_rate
from razbor.kinds.options.embedding import remembering_vectors
from razbor.kinds.stages import announce
from razbor.labels.fairness import Counts
from razbor.pipeline.learning.assessment import Assessment
from razbor.pipeline.learning.growth import growth_of
from razbor.pipeline.learning.history import Use, read_labels
from razbor.pipeline.learning.quality import quality_of
from razbor.pipeline.learning.rates import rates_of, share_of, whole_rows
from razbor.pipeline.learning.speed import pairs_per_second, texts_per_second
from razbor.pipeline.learning.trial import Trial, try_facts, unstored_version
from razbor.scoring import models
from razbor.store.catalog.tasks import Learner

_WORST_OPTIONS = 5
_LEAST_MISTAKES = 3


def check_estimable(task: Task) -> None:
    if not all(isinstance(question, OptionQuestion) for question in task.asked.values()):
        raise InputError(
            f"An estimate is for tasks with options, and this one has the type {task.type}. Import the labels with "
            "`razbor learn`; `razbor report` then shows what is accepted at each error rate."
        )


def estimate(
    variants: Sequence[Task], table: Table, workload: Workload, settings: Settings, *, skip_unknown: bool
) -> Estimate:
    """The `variants` of one task differ in their models. All but the comparison is of the first."""
    announce("reading the labels")
    read = read_labels(variants[0], table, Use(skip_unknown=skip_unknown, for_threshold=True))
    facts = [own for own, _ in read]
    announce("looking for the models")
    versions = [unstored_version(task, settings) for task in variants]
    models.configure(threads=settings.threads, precision=settings.precision, keep=settings.loaded_models)
    with remembering_vectors():
        trial, learners = try_facts(versions[0], facts), versions[0].learners
        rates = rates_of(learners, trial.fits)
        growth = growth_of(trial, rates)
        comparison = [_contender(trial)] if len(versions) > 1 else []
        comparison += [_contender(try_facts(version, facts)) for version in versions[1:]]
    return Estimate(
        task=variants[0].name,
        model=trial.version.model.name,
        embedder=(trial.version.embedder or NO_MODEL).name,
        uses_model=trial.uses_model,
        labels=len({label.key for own in trial.labels for label in own}),
        workload=workload,
        rates=[_at_rate(rate, learners, workload) for rate in rates],
        as_written=_as_written(trial, workload),
        questions=[_of_question(trial, own, read[own.slot][1]) for own in trial.version.learners],
        growth=growth,
        comparison=comparison,
    )


def _at_rate(rate: Rate, learners: Sequence[Learner], workload: Workload) -> Saving:
    policies = [ReviewPolicy(max_error=rate.max_error).over(own.question.review) for own in learners]
    return _saving(Share(accepted=rate.accepted, levels=rate.levels), rate.questions, policies, workload)


def _as_written(trial: Trial, workload: Workload) -> Saving:
    learners, found = trial.version.learners, trial.as_written
    questions = {
        own.name: Share(accepted=share_of(found[own.slot]) if own.slot in found else 0)
        for own in learners
        if own.name is not None
    }
    whole = whole_rows(learners, found) if questions else share_of(found[0])
    return _saving(Share(accepted=whole), questions, [own.question.review for own in learners], workload)


def _saving(
    share: Share, questions: dict[str, Share], policies: Sequence[ReviewPolicy], workload: Workload
) -> Saving:
    """A row's questions share one draw, so the greatest audit share among them is that of whole rows."""

    def relief(audit: float) -> Relief:
        alone = share.accepted * (1 - audit)
        return Relief(audit=audit, alone=round(alone, 4), hours=round(alone * workload.hours, 2))

    targets = {own.target for own in policies}
    target = targets.pop() if len(targets) == 1 else None
    first = (
        audit_rate(own.audit_share, own.target, 0, 0, 0) if own.target else own.audit_share
        for own in policies
    )
    return Saving(
        **dict(share),
        max_error=target,
        questions=questions,
        least_labels=least_labels(target) if target else None,
        at_first=relief(max(first)),
        later=relief(max(own.audit_share for own in policies)),
    )


def _of_question(trial: Trial, learner: Learner, account: Imported) -> QuestionEstimate:
    counts = Counts.of(trial.labels[learner.slot])
    imported = account.model_copy(update={"unfair": counts.unfair})
    if (found := trial.as_written.get(learner.slot)) is None:
        return QuestionEstimate(name=learner.name, labels=0, imported=imported)
    quality = quality_of(found)
    return QuestionEstimate(
        name=learner.name,
        labels=counts.labels,
        tested=int(found.assessment.fair.sum()),
        method=found.assessment.fit.method,
        accuracy=quality.accuracy,
        accepted_error=quality.accepted_error,
        fair_since=learner.fair_since and learner.fair_since.date(),
        worst_options=_worst_options(found.assessment),
        imported=imported,
    )


def _worst_options(own: Assessment) -> list[WeakOption]:
    """By their mistakes beyond the question's usual share, so that neither rare nor common options crowd the list."""
    if own.question.tree is None:
        return []
    tree, titles, sample = own.question.tree, own.answer_type.choices(None), sample_of(own.fair)
    rows: Counter[str] = Counter()
    mistakes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for row in np.flatnonzero(sample).tolist():
        key = tree.at_level(own.fit.labels[row].answer, own.question.depth)
        rows[key] += 1
        if own.wrong[row]:
            mistakes[key][own.answers[row]] += 1
    usual = own.wrong[sample].mean()
    excess = {
        key: made.total() - usual * rows[key]
        for key, made in mistakes.items()
        if made.total() >= _LEAST_MISTAKES
    }
    return [
        WeakOption(
            option=key,
            title=titles.get(key),
            rows=rows[key],
            right=1 - mistakes[key].total() / rows[key],
            taken_for=titles.get(mistakes[key].most_common(1)[0][0]),
        )
        for key in sorted(excess, key=lambda key: -excess[key])[:_WORST_OPTIONS]
        if excess[key] > 0
    ]


def _contender(trial: Trial) -> Contender:
    version, slot = trial.version, next(iter(trial.fits))
    announce("timing the models")
    return Contender(
        model=version.model.name,
        embedder=(version.embedder or NO_MODEL).name,
        rates=rates_of(version.learners, trial.fits),
        accuracy=fmean(quality_of(own).accuracy for own in trial.as_written.values()),
        uses_model=trial.uses_model,
        texts_per_second=texts_per_second(version, trial.labels[slot]),
        pairs_per_second=pairs_per_second(version, version.learners[slot], trial.labels[slot]),
    )
