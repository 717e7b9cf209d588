"""What publishing a version changes, in words."""

from collections.abc import Iterator, Mapping
from typing import Any

from sqlalchemy import Connection

from razbor.contracts.keys import Route
from razbor.contracts.language import Translator
from razbor.contracts.question import Question
from razbor.contracts.report import Calibration
from razbor.deciding.promise.binomial import least_labels, passes
from razbor.pipeline.learning.task_labels import count_labels, keys_of
from razbor.pipeline.status.advice import by_question, on_unfair
from razbor.store.catalog import tasks
from razbor.store.catalog.tasks import Learner, Version
from razbor.store.learning import calibrations
from razbor.store.service import keys

_SHOWN_KEYS = 10


def between(old: Version, new: Version) -> list[str]:
    found = list(_differences(_settings(old), _settings(new)))
    for learner in new.learners:
        of = "" if learner.name is None else f"{learner.name}: "
        if (before := old.learner_of(learner.question_id)) is None:
            found.append(f"question added: {learner.name or 'the only one'}")
            continue
        if before.name != learner.name:
            found.append(f"{of}keeps the labels of {before.name or 'the only question'}")
        found += [f"{of}{change}" for change in _of_question(before.question, learner.question)]
    gone = [own.name or "the only one" for own in old.learners if new.learner_of(own.question_id) is None]
    found += [f"question removed: {name}" for name in gone]
    if set(new.task.clue_columns) - set(old.task.clue_columns):
        found.append("stored labels may lack the new columns: import the history again")
    return found or ["only how the task is written"]


def readers_cut_off(connection: Connection, old: Version, new: Version) -> list[str]:
    """A department whose answer is gone would otherwise just stop getting requests."""
    names = {
        (own.question_id, own.name)
        for other in tasks.versions(connection, new.task.name)
        for own in other.learners
    }

    def offers(version: Version, route: Route) -> bool:
        asked = (own for own in version.learners if (own.question_id, route.question) in names)
        return any(route.key in (keys_of(own) or [route.key]) for own in asked)

    return [
        f"the key {key.name!r} will get no more requests: no row can have {key.route}"
        for key in keys.listing(connection)
        if key.route and not key.revoked_at and key.reach.covers(new.task.name)
        if offers(old, key.route) and not offers(new, key.route)
    ]


def _of_question(old: Question, new: Question) -> Iterator[str]:
    before, after = old.model_dump(), new.model_dump()
    for what in ("option", "field"):
        yield from _keyed(what, before.get(f"{what}s") or {}, after.get(f"{what}s") or {})
    yield from _differences(_question_settings(old), _question_settings(new))


def _differences(before: Mapping[str, object], after: Mapping[str, object]) -> Iterator[str]:
    return (
        f"{name}: {_shown(before[name])} -> {_shown(own)}"
        for name, own in after.items()
        if own != before[name]
    )


def _settings(version: Version) -> dict[str, Any]:
    task, embedder = version.task, version.task.embedder and str(version.embedder)
    return {"model": str(version.model), "embedder": embedder, "reads": task.reads, "scoring": task.scoring}


def _question_settings(question: Question) -> dict[str, Any]:
    policy = question.review
    review = policy.model_dump() | {"max_error": policy.target, "audit": policy.audit_share}
    own = {"type": question.type, "question": question.text}
    return own | {f"review.{name}": value for name, value in review.items()}


def _shown(value: object) -> str:
    return f"[{', '.join(value)}]" if isinstance(value, tuple) else "not set" if value is None else str(value)


def _keyed(what: str, before: Mapping[str, object], after: Mapping[str, object]) -> Iterator[str]:
    kept = [key for key in after if key in before]
    for happened, listed in (
        ("added", [key for key in after if key not in before]),
        ("removed", [key for key in before if key not in after]),
        ("reworded" if what == "option" else "changed", [key for key in kept if before[key] != after[key]]),
    ):
        if listed:
            more = f" and {len(listed) - _SHOWN_KEYS} more" if len(listed) > _SHOWN_KEYS else ""
            yield f"{what}s {happened}: {', '.join(listed[:_SHOWN_KEYS])}{more}"
    if kept != [key for key in before if key in after]:
        yield f"{what}s are in another order"


def acceptance(connection: Connection, old: Version, new: Version) -> str | None:
    """Whether rows will be accepted under the new version."""
    return by_question(
        {own.name: _acceptance(connection, old.learner_of(own.question_id), new, own) for own in new.learners}
    )


def _acceptance(connection: Connection, old: Learner | None, version: Version, new: Learner) -> str:
    if (target := new.question.review.target) is None:
        return "Rows are accepted with no promise about their error."
    accepting = old is not None and (old.threshold is not None or old.question.review.target is None)
    stops = "Acceptance will stop" if accepting else "Nothing will be accepted yet"
    own, counts = calibrations.active(connection, new), count_labels(connection, version, new)
    if new.threshold is not None and own is not None and own.quality is not None:
        return f"Acceptance {'goes on' if accepting else 'starts'}, for about {own.quality.accepted:.0%} of the rows."
    if counts.fair < least_labels(target):
        others = f" Of the others, {on_unfair(Translator('en'), counts.unfair)}." if counts.unfair else ""
        return (
            f"{stops}: {counts.fair:,} of {counts.labels:,} labels can set a threshold, and it takes at least "
            f"{least_labels(target)}, usually a few hundred.{others} Rows go to people until their answers give one."
        )
    if own is not None and not new.outdated:
        return f"{stops}: no threshold keeps max_error {target:g} on the {own.fair_labels:,} fair labels."
    share = _likely_share(None if old is None else calibrations.active(connection, old), target)
    if share == 0:
        return f"{stops}, most likely: today's calibration has no threshold for max_error {target:g}."
    likely = "" if share is None else f", most likely for about {share:.0%} of the rows"
    return f"Acceptance depends on a refit from {counts.fair:,} fair labels, and should go on{likely}."


def _likely_share(calibration: Calibration | None, target: float) -> float | None:
    """By the old version's curve of error against coverage."""
    if calibration is None or (quality := calibration.quality) is None or not quality.fair:
        return None
    shares = [
        point.coverage
        for point in quality.coverage
        if passes(rows := round(quality.rows * point.coverage), round(rows * point.error), target)
    ]
    return max(shares, default=0)
