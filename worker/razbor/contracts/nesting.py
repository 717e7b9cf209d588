"""The limit on nesting, for formats that allow it."""

from itertools import chain
from typing import Any

from razbor.contracts import limits

TOO_DEEP = f"Values are nested more than {limits.NESTING} levels deep. Flatten them."
_CONTAINERS = (dict, list)
# Nearly all values are, and this is quicker to ask than `isinstance`.
_SCALARS = {str, int, float}


def too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.NESTING):
        children = chain.from_iterable([own.values() if isinstance(own, dict) else own for own in level])
        level = [
            child for child in children if type(child) not in _SCALARS and isinstance(child, _CONTAINERS)
        ]
        if not level:
            return False
    return True
