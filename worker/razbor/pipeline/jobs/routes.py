"""Which rows a filter by answer means."""

from collections.abc import Sequence

from razbor.contracts.errors import InputError
from razbor.contracts.keys import Route
from razbor.kinds.catalog import answer_type
from razbor.store.catalog.tasks import Version


def route_of(versions: Sequence[Version], given: str) -> Route:
    """From `KEY`, or `QUESTION=KEY` in a form. An answer that none of the versions has is refused, not found empty."""
    name, _, key = given.partition("=")
    asked = [own for version in versions for own in version.learners if own.name in (None, name.strip())]
    parsed = {
        Route(own.name, answer)
        for own in asked
        if own.question.shared_options
        and (answer := answer_type(own.question).parse(given if own.name is None else key.strip(), None))
    }
    if len(parsed) > 1:
        raise InputError(
            f"The answer {given[:80]!r} means different things in different tasks. Name the task."
        )
    if parsed:
        return parsed.pop()
    if any(own.question.shared_options is None for own in asked):
        return Route(None, given)
    if asked:
        raise InputError(
            f"There is no answer {given[:80]!r}. {answer_type(asked[0].question).how_to_answer(None)}"
        )
    names = ", ".join(own.name or "" for version in versions for own in version.learners) or "none yet"
    raise InputError(f"Write the answer as QUESTION=KEY. The questions are: {names}.")
