"""The limit on nesting, for formats that allow it."""

from typing import Any

from razbor.contracts import limits

TOO_DEEP = f"Values are nested more than {limits.NESTING} levels deep. Flatten them."
_CONTAINERS = (dict, list)


def too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, _CONTAINERS)
        ]
        if not level:
            return False
    return True
