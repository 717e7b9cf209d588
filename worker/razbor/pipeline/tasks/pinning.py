"""From a definition to the version that it is: its models pinned, and its questions matched with the stored ones."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path

from pydantic_core import to_json
from sqlalchemy import Connection

from razbor.contracts.errors import ConflictError, ForbiddenError, ModelError
from razbor.contracts.model import NONE_NAME, ModelRef
from razbor.contracts.question import Question
from razbor.contracts.table import fold
from razbor.contracts.task import Task
from razbor.kinds.catalog import answer_type, predictor_of
from razbor.pipeline.learning.task_labels import count_labels, succession_of
from razbor.store.catalog import tasks
from razbor.store.catalog.tasks import Learner, NewVersion, Version
from razbor.store.database import Database
from razbor.store.learning import labels


def resolve(
    database: Database, task: Task, default_model: str, offered: Sequence[str] | None
) -> Version | NewVersion:
    """A caller with `offered` models is no admin: it may add a task on one of them, and change none."""
    with database.transaction() as connection:
        earlier = tasks.versions(connection, task.name)
        if (live := _live(earlier)) is not None:
            if offered is not None:
                return _unchanged(live, task, offered)
            _check_successor(connection, live, task, _question_ids(task, earlier))
    predictor, embedder = predictor_of(task), None
    if task.model is None and predictor.built_in is not None:
        model = predictor.built_in
    else:
        pins = {own.task.model: own.model for own in earlier}
        try:
            name, model = _pinned(task.model or default_model, pins, predictor.pin, offered)
        except ModelError as error:
            if task.model is not None:
                raise
            raise ModelError(
                f"{error} It is the default model. Name another with `--model` or as `model` in the task; "
                "with `none`, labels and the options' words decide."
            ) from error
        task = task.model_copy(update={"model": name})
    if task.embedder is not None:
        from razbor.scoring.checkpoints.locate import resolve_embedder

        name, embedder = _pinned(
            task.embedder, {own.task.embedder: own.embedder for own in earlier}, resolve_embedder, offered
        )
        task = task.model_copy(update={"embedder": name})
    digest = hashlib.sha256(f"{_without_models(task)}{model}{embedder or ''}".encode()).hexdigest()
    return NewVersion(task, model, embedder, digest)


def save(connection: Connection, found: Version | NewVersion) -> Version:
    """Add it if it is new. That does not publish it."""
    if isinstance(found, Version):
        return found
    name = found.task.name
    if (same := tasks.by_digest(connection, name, found.digest)) is not None:
        return same
    task_id = tasks.lock(connection, name)
    # A rival may have added it before the lock.
    if (same := tasks.by_digest(connection, name, found.digest)) is not None:
        return same
    earlier = tasks.versions(connection, name)
    version = tasks.add_version(connection, task_id, found, _question_ids(found.task, earlier))
    for learner in version.learners:
        tasks.add_aliases(connection, learner, _aliases(learner, [*earlier, version]))
    return version


def _aliases(learner: Learner, versions: Sequence[Version]) -> Iterator[tuple[str, str]]:
    """A reader follows its option through a renaming. After a merger it would get another's rows, so it does not."""
    if (tree := learner.question.tree) is None:
        return
    renamed, merged = succession_of(learner, versions).renamed, set()
    for own in filter(None, (version.learner_of(learner.question_id) for version in versions)):
        keys = own.question.tree.words if own.question.tree else {}
        heirs = Counter(renamed.get(key, key) for key in keys)
        merged |= {key for key in keys if heirs[renamed.get(key, key)] > 1}
    former = defaultdict(list)
    for key in renamed.keys() - merged:
        former[renamed[key]].append(key)
    for answer, path in tree.paths.items():
        yield from ((key, answer) for step in path for key in (step, *former[step]) if key != answer)


def _live(versions: Sequence[Version]) -> Version | None:
    return next((version for version in versions if version.published), None)


def _question_ids(task: Task, earlier: Sequence[Version]) -> list[int | None]:
    """A name keeps its question. A new name takes over one that has left the published version and asks the same.

    So labels outlive a renaming, and the change from one question to a form.
    """
    by_name = {own.name: own.question_id for version in earlier for own in version.learners}
    ids, live = {name: by_name[name] for name in task.asked if name in by_name}, _live(earlier)
    for name, twin in combinations(ids, 2):
        if ids[name] == ids[twin]:
            raise ConflictError(
                f"The names {name!r} and {twin!r} have both been used for one question, so its labels and its "
                "readers' keys would fit either. Give the new question a name that the task has never had."
            )
    for name, question in task.asked.items():
        for other in live.learners if live else ():
            free = name not in ids and other.question_id not in ids.values()
            if free and _ask_the_same(other.question, question):
                ids[name] = other.question_id
    return [ids.get(name) for name in task.asked]


def _ask_the_same(one: Question, other: Question) -> bool:
    """The options' words too: keys such as 1, 2 and 3 fit many questions."""
    return (
        one.shared_options == other.shared_options
        and answer_type(one).meaning() == answer_type(other).meaning()
    )


def _check_successor(connection: Connection, live: Version, task: Task, ids: Sequence[int | None]) -> None:
    if predictor_of(live.task) is not predictor_of(task):
        raise ConflictError(
            f"The task {live.task.name!r} is stored with the type {live.task.type}, and its labels would mean "
            f"nothing under {task.type}. Choose another name."
        )
    for question, question_id in zip(task.asked.values(), ids, strict=True):
        old = live.learner_of(question_id or 0)
        if old and old.question != question and count_labels(connection, live, old).labels:
            answer_type(old.question).check_successor(question)
            _check_returning_keys(connection, live, old, question)


def _check_returning_keys(connection: Connection, live: Version, old: Learner, question: Question) -> None:
    """A key that comes back gets its old labels again, so it must be the same option."""
    today, new = old.question.tree, question.tree
    if today is None or new is None or not (added := new.words.keys() - today.words.keys()):
        return
    others = (own.learner_of(old.question_id) for own in tasks.versions(connection, live.task.name))
    trees = [own.question.tree for own in others if own and own.question.tree]
    for key in sorted(added & labels.answers(connection, old.question_id)):
        had = [tree.words[key] for tree in trees if key in tree.words]
        taken_back = key in new.renamed.values() or new.words[key] in today.words.values()
        if had and not taken_back and fold(new.words[key]) not in map(fold, had):
            raise ConflictError(
                f"The key {key!r} once meant {had[-1]!r}, and its labels would now teach {new.words[key]!r}. "
                "Give the new option a key that the task has never had. To bring the old one back, use its old words."
            )


def check_offered(model: str, offered: Sequence[str] | None) -> None:
    """By its name alone, so that the answer tells nothing of this machine's folders."""
    if offered is not None and model not in (*offered, NONE_NAME):
        raise ForbiddenError(
            f"Only an admin may name the model {model!r}. Leave it out, or name one of: {', '.join(offered)}."
        )


def _pinned(
    name: str,
    earlier: Mapping[str | None, ModelRef | None],
    pin: Callable[[str], ModelRef],
    offered: Sequence[str] | None,
) -> tuple[str, ModelRef]:
    """With the name to store. A task keeps the Hub revision that it first resolved; a folder is looked at each time."""
    check_offered(name, offered)
    pinned = (None if Path(name).is_absolute() else earlier.get(name)) or pin(name)
    return pinned.name if pinned.is_folder else name, pinned


def _without_models(task: Task) -> str:
    """As text, since mappings are equal in any order, and a scale is not."""
    return to_json(
        {name: own for name, own in task.definition().items() if name not in ("model", "embedder")}
    ).decode()


def _unchanged(current: Version, task: Task, offered: Sequence[str]) -> Version:
    """A definition that names no model or embedder agrees with whichever one the task has."""
    names = {None, current.task.model, str(current.model)}
    names |= {model for model in offered if str(Path(model).expanduser().resolve()) == current.model.name}
    same_models = task.model in names and task.embedder in (None, current.task.embedder)
    if not same_models or _without_models(task) != _without_models(current.task):
        raise redefinition(task)
    return current


def redefinition(task: Task) -> ForbiddenError:
    return ForbiddenError(
        f"The task {task.name!r} is stored with another definition, and only an admin may change it. "
        "Send its name alone, or choose another name."
    )
