"""Which rows an answer means, in a filter or on a reader's key."""

from collections.abc import Sequence

from sqlalchemy import Connection

from razbor.contracts.errors import InputError
from razbor.contracts.keys import Route
from razbor.contracts.table import fold
from razbor.kinds.catalog import answer_type
from razbor.store.catalog import tasks
from razbor.store.catalog.tasks import Learner, Version

_NAMES_SHOWN = 20


def route_of(versions: Sequence[Version], given: str) -> Route:
    """From `KEY`, or `QUESTION=KEY` in a form. An answer that none of the versions has is refused, not found empty."""
    asked = _asked(versions, given)
    listed = {route for own in asked if own.question.shared_options and (route := _parsed(own, given))}
    if len(listed) > 1:
        raise InputError(
            f"The answer {given[:80]!r} means different things in different tasks. Name the task."
        )
    if listed:
        return listed.pop()
    # A registry's ids, and the options that rows bring with them, are on no list that could be checked here.
    for own in asked:
        if own.question.shared_options is None and not own.question.field_names:
            return _parsed(own, given) or Route(None, given)
    raise _refusal(versions, asked, given)


def route_for_key(
    connection: Connection, names: Sequence[str] | None, given: str
) -> tuple[tuple[str, ...], Route]:
    """A reader's tasks and its route, which each of them must have. With no names, the answer must name one task."""
    if names is None:
        names = [_only_task_with(connection, given)]
    routes = set()
    for name in names:
        version = tasks.current(connection, name)
        try:
            route = route_of([version], given)
            if not _is_stored(connection, version, route):
                raise _refusal([version], version.learners, given)
            _check_depth(version, route)
        except InputError as error:
            raise InputError(f"Task {name!r}: {error}") from None
        routes.add(route)
    if len(routes) > 1:
        raise InputError(
            f"The answer {given[:80]!r} means different things in these tasks. Give each task a key of its own."
        )
    return tuple(names), routes.pop()


def _check_depth(version: Version, route: Route) -> None:
    question = version.task.asked[route.question]
    if question.tree is not None and len(question.tree.path(route.key)) > question.depth:
        raise InputError(
            f"Under `depth: {question.depth}` many rows are answered above {route.key!r}, and would reach nobody. "
            f"Give the key {question.tree.at_level(route.key, question.depth)!r}, or raise the task's `depth`."
        )


def _only_task_with(connection: Connection, given: str) -> str:
    versions = tasks.all_current(connection)
    having = [
        version.task.name
        for version in versions
        for own in _asked([version], given)
        if (route := _parsed(own, given)) and _is_stored(connection, version, route)
    ]
    if len(having) > 1:
        raise InputError(
            f"Several tasks have the answer {given[:80]!r}: {', '.join(having[:_NAMES_SHOWN])}. Name one with --task."
        )
    if not having:
        raise InputError(
            f"No task has the answer {given[:80]!r}. Write KEY, or QUESTION=KEY in a form. "
            "Name the task with --task to see its answers."
        )
    return having[0]


def _asked(versions: Sequence[Version], given: str) -> list[Learner]:
    """The questions that it names. Failing that, those with no name: an option's words may hold `=` too."""
    name, named, _ = given.partition("=")
    learners = [own for version in versions for own in version.learners]
    by_name = [own for own in learners if named and own.name is not None and fold(own.name) == fold(name)]
    return by_name or [own for own in learners if own.name is None]


def _parsed(learner: Learner, given: str) -> Route | None:
    if learner.question.field_names:
        return None
    key = answer_type(learner.question).parse(
        given if learner.name is None else given.partition("=")[2].strip(), None
    )
    return None if key is None else Route(learner.name, key)


def _is_stored(connection: Connection, version: Version, route: Route) -> bool:
    (learner,) = (own for own in version.learners if own.name == route.question)
    return not answer_type(learner.question).unknown(connection, version.task_id, [route.key])


def _refusal(versions: Sequence[Version], asked: Sequence[Learner], given: str) -> InputError:
    names = list(dict.fromkeys(own.name for version in versions for own in version.learners if own.name))
    listed = ", ".join(names[:_NAMES_SHOWN])
    in_forms = f" In a form, write QUESTION=KEY. The questions are: {listed}." if names else ""
    if len(asked) == 1 and asked[0].question.field_names:
        return InputError(f"An extraction's answer is an object, so it cannot pick rows.{in_forms}")
    how = f" {answer_type(asked[0].question).how_to_answer(None)}" if len(asked) == 1 else ""
    return InputError(f"There is no answer {given[:80]!r}.{how}{'' if asked and asked[0].name else in_forms}")
