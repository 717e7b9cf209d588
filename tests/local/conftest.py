import shutil

import pytest

from private_servers import processes
from processes import eventually
from programs import share_programs
from razbor.local.servers import attach


@pytest.fixture(scope="session")
def used_home(tmp_path_factory):
    share_programs()
    home = tmp_path_factory.mktemp("used")
    attach(home).close()
    return home


@pytest.fixture
def new_home(tmp_path):
    """A home that does not exist yet. Nothing may be left running after the test."""
    share_programs()
    yield tmp_path / "home"
    eventually(lambda: not processes(tmp_path))


@pytest.fixture
def home(new_home, used_home):
    """A home with an empty database, copied because that is quicker than initdb."""
    shutil.copytree(used_home, new_home)
    return new_home
