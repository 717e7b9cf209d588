"""Query strings that filter rows. A filter that is quietly dropped would hand out the wrong ones."""

from collections import Counter

from fastapi import Depends, Request
from fastapi.exceptions import RequestValidationError


async def _refuse_repeats(request: Request) -> None:
    """FastAPI would keep the last value."""
    given = Counter(name for name, _ in request.query_params.multi_items())
    if repeated := [name for name, times in given.items() if times > 1]:
        raise RequestValidationError(
            [{"loc": ("query", name), "msg": "Give it only once", "type": "repeated"} for name in repeated]
        )


EACH_ONCE = (Depends(_refuse_repeats),)
