"""What publishing a version changes, in words."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection

from razbor.contracts.keys import Route
from razbor.contracts.question import Question
from razbor.contracts.tree import Tree
from razbor.pipeline.learning.task_labels import keys_of
from razbor.store.catalog import tasks
from razbor.store.catalog.tasks import Version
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
        return any(
            route.key in (keys_of(own) or [route.key]) or tasks.has_alias(connection, own, route.key)
            for own in asked
        )

    return [
        f"the key {key.name!r} will get no more requests: no row can have {key.route}"
        for key in keys.listing(connection)
        if key.route and not key.revoked_at and key.reach.covers(new.task.name)
        if offers(old, key.route) and not offers(new, key.route)
    ]


def _of_question(old: Question, new: Question) -> Iterator[str]:
    if old.tree and new.tree:
        yield from _of_options(old.tree, new.tree)
    else:
        yield from _keyed("option", old.shared_options or {}, new.shared_options or {})
    yield from _keyed("field", *(own.model_dump().get("fields") or {} for own in (old, new)))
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


def _of_options(before: Tree, after: Tree) -> Iterator[str]:
    def now(key: str) -> str:
        return after.renamed.get(key, key)

    heirs = Counter(map(now, before.words))
    replaced = [key for key in before.words if now(key) != key]
    split = [key for key in before.leaves if now(key) in after.inner]
    moved = [
        now(key)
        for key, path in before.paths.items()
        if key not in replaced or heirs[now(key)] == 1
        if now(key) in after.words and tuple(map(now, path[-2:-1])) != after.path(now(key))[-2:-1]
    ]
    for happened, listed in (
        ("renamed", [f"{key} -> {now(key)}" for key in replaced if heirs[now(key)] == 1]),
        ("merged", [f"{key} -> {now(key)}" for key in replaced if heirs[now(key)] > 1]),
        (
            "given former keys",
            [key for key in after.renamed if key not in before.words and key not in before.renamed],
        ),
        ("split", split),
        ("moved", moved),
    ):
        if listed:
            yield f"options {happened}: {shown_keys(listed)}"
    kept = {now(key): before.words.get(now(key), after.words.get(now(key))) for key in before.words}
    yield from _keyed("option", kept, after.words)


def _keyed(what: str, before: Mapping[str, object], after: Mapping[str, object]) -> Iterator[str]:
    kept = [key for key in after if key in before]
    for happened, listed in (
        ("added", [key for key in after if key not in before]),
        ("removed", [key for key in before if key not in after]),
        ("reworded" if what == "option" else "changed", [key for key in kept if before[key] != after[key]]),
    ):
        if listed:
            yield f"{what}s {happened}: {shown_keys(listed)}"
    if kept != [key for key in before if key in after]:
        yield f"{what}s are in another order"


def shown_keys(keys: Sequence[str]) -> str:
    more = f" and {len(keys) - _SHOWN_KEYS:,} more" if len(keys) > _SHOWN_KEYS else ""
    return f"{', '.join(keys[:_SHOWN_KEYS])}{more}"
