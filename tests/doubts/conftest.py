import pytest

from razbor import Client


@pytest.fixture(scope="package")
def quiet(new_settings):
    """An installation with no workers, for what needs no fit. Tasks keep tests apart."""
    with Client(new_settings(), own_workers=False) as own:
        yield own
