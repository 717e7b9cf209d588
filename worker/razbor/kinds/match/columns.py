"""A name that a table spreads over several columns."""

from functools import lru_cache

from razbor.files.columns import NAME_PARTS, fold


@lru_cache(maxsize=64)
def name_columns(columns: tuple[str, ...], found: str | None) -> tuple[str, ...]:
    """Surname, given name and patronymic, if a surname has a column and `found` is no more than one of them."""
    parts = [[column for column in columns if fold(str(column)) in headers] for headers in NAME_PARTS]
    joined = tuple(column for part in parts for column in part)
    if parts[0] and found in (None, *joined):
        return joined
    return () if found is None else (found,)
