"""Errors that name the file they are about."""

from collections.abc import Iterator
from contextlib import contextmanager

from razbor.contracts.errors import InputError


@contextmanager
def about_file(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"{name}: {error}") from error
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"{name}: {cause}. Check the path, its permissions and the free space.") from error
