import pytest

from faults.cluster import Cluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, server_programs):
    """One for a module's tests, each of which leaves it idle and whole."""
    with Cluster(tmp_path_factory.mktemp("cluster"), lease_seconds=2) as own:
        yield own
