"""What new answers call for: a recall, a stop to accepting, or a refit."""

import logging
from collections import Counter
from collections.abc import Iterable

from sqlalchemy import Connection

from razbor.contracts.result import Reason
from razbor.deciding.promise.schedule import answers_for_next_test, audit_rate, refit_due
from razbor.kinds.catalog import answer_type
from razbor.labels import pools
from razbor.pipeline.learning.task_labels import count_labels, succession_of, terms_of
from razbor.pipeline.status.advice import Untested
from razbor.store.catalog import tasks
from razbor.store.catalog.tasks import Learner, Version
from razbor.store.learning import fits, labels
from razbor.store.ledger import runs
from razbor.store.reviewing import audits, waiting
from razbor.store.reviewing.audits import Audits

logger = logging.getLogger(__name__)


def look_at_labels(connection: Connection, version_id: int, *, in_use: bool) -> None:
    version = tasks.version(connection, version_id)
    if version.fit_owed or version.changes_seen == version.label_changes:
        return
    condemned = [_condemn_bad_runs(connection, version, learner) for learner in version.learners]
    if not any(condemned) and in_use:
        want_fit_if_due(connection, version)
    fits.note_look(connection, version)


def audits_of(connection: Connection, learner: Learner) -> Audits:
    return audits.of_learner(connection, learner, answer_type(learner.question).agrees)


def audit_share(connection: Connection, version: Version, learner: Learner) -> float:
    """Audits that confirmed an earlier version count for one that only renames, merges or rewords its options."""
    policy, versions = learner.question.review, tasks.versions(connection, version.task.name)
    same = succession_of(learner, versions).same
    alike = [
        audits_of(connection, own)
        for other in versions
        if other.id in same and other.id <= version.id and (own := other.learner_of(learner.question_id))
        if _method(other, own) == _method(version, learner)
    ]
    wrong = [own for found in alike for own in found.wrong]
    return audit_rate(policy.audit_share, policy.target or 1, len(wrong), sum(wrong), alike[-1].waiting)


def _method(version: Version, learner: Learner) -> object:
    task = version.task
    return version.model, task.embedder, task.reads, learner.question.review.target, learner.question.depth


def _condemn_bad_runs(connection: Connection, version: Version, learner: Learner) -> bool:
    """True if the audits show any."""
    if (target := learner.question.review.target) is None:
        return False
    found = audits_of(connection, learner)
    if not any(found.wrong):
        return False
    import numpy as np

    from razbor.deciding.promise.drift import bad_jobs, drift_start

    wrong, fresh = np.array(found.wrong), np.array(found.fresh)
    about, touched = {"task": version.task.name, "question": learner.name}, []
    if (start := drift_start(wrong, target)) is not None:
        logger.warning("task.drifted", extra={**about, "audits": len(wrong)})
        # The change came some time after the last good audit.
        since, last_good_job = found.submitted_at[start], found.jobs[max(start - 1, 0)]
        for other in tasks.versions(connection, version.task.name):
            same = other.learner_of(learner.question_id)
            if same and same.question.review.target is not None and same.question.review.audit_share:
                runs.condemn(connection, runs.since(connection, other.id, since, last_good_job), same.slot)
        tasks.mark_drift(connection, learner.question_id, since, live=True)
        touched = fits.in_use(connection, version.task_id)
    elif bad := bad_jobs(np.array(found.jobs)[fresh], wrong[fresh], target):
        logger.warning("job.condemned", extra={**about, "jobs": bad})
        for job_id in bad:
            runs.condemn(connection, [job_id], learner.slot)
        labels.note_changes(connection, version.task_id)
        touched = [version]
    for own in touched:
        fits.want(connection, own.id)
    return bool(touched)


def want_fit_if_due(connection: Connection, version: Version) -> None:
    """The questions inform each other, so they are fitted together when any of them is due."""
    if not version.fit_owed and any(_fit_is_due(connection, version, own) for own in version.learners):
        fits.want(connection, version.id)


def _fit_is_due(connection: Connection, version: Version, learner: Learner) -> bool:
    if not version.fits_wanted and (version.number > 1 or learner.labels_fitted):
        return count_labels(connection, version, learner).labels > 0
    if learner.outdated and not version.fit_error:
        return True
    then = learner.labels_fitted, learner.fair_fitted
    early = learner.question.review.target is not None and learner.threshold is None
    new = version.label_changes - version.changes_fitted
    untested = (
        [*_untested_pools(connection, learner), *_untested_changes(connection, version, learner)]
        if new
        else []
    )
    # Counting reads every fact, so first see whether there can be enough new ones.
    if not untested and not refit_due(*then, then[0] + new, then[1] + new, early=early):
        return False
    counts = count_labels(connection, version, learner)
    return refit_due(*then, counts.labels, counts.fair, early=early) or any(
        _missing_answers(learner, pool, counts.pools) <= 0 for pool in untested
    )


def _untested_changes(connection: Connection, version: Version, learner: Learner) -> list[str]:
    """Their rows keep coming, so they need a threshold even when none waits. Only those that may be due."""
    new = version.label_changes - version.changes_fitted
    names = (change.pool for change in terms_of(connection, version, learner).changes)
    untested = (pool for pool in names if pool not in learner.pool_thresholds)
    return [pool for pool in untested if _missing_answers(learner, pool, learner.pools_fitted) <= new]


def _untested_pools(
    connection: Connection, learner: Learner, job_id: int | None = None
) -> dict[str, tuple[str, int]]:
    """The pools whose rows wait for enough answers of their own, with their reason and number."""
    reasons = pools.UNTESTED if learner.threshold is None else (*pools.UNTESTED, Reason.UNCALIBRATED)
    found = waiting.by_pool(connection, learner, reasons, job_id)
    return {pool: rows for pool, rows in found.items() if pool not in learner.pool_thresholds}


def _missing_answers(learner: Learner, pool: str, answers: dict[str, int]) -> int:
    """Until the pool's next test."""
    needed = answers_for_next_test(learner.pools_fitted.get(pool, 0), learner.question.review.target or 1)
    return needed - answers.get(pool, 0)


def untested_rows(
    connection: Connection, learners: Iterable[tuple[Version, Learner]], job_id: int | None = None
) -> Untested:
    """Of one question, under any of its versions."""
    rows: Counter[str] = Counter()
    needed = changed = 0
    for version, learner in learners:
        for pool, (reason, count) in _untested_pools(connection, learner, job_id).items():
            rows[reason] += count
            changed += count * pools.is_of_change(pool)
            missing = _missing_answers(learner, pool, count_labels(connection, version, learner).pools)
            needed += min(max(missing, 0), count)
    return Untested(rows, needed if rows else None, changed)
