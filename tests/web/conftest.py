"""One `razbor up` for these tests, with a home of its own: they claim from every task, and fuzz it."""

import pytest

import checkpoints
from web.served import serving


@pytest.fixture(scope="package")
def other_model(tmp_path_factory):
    return str(checkpoints.reranker(tmp_path_factory.mktemp("other-model")))


@pytest.fixture(scope="package")
def settings(new_settings, other_model):
    return new_settings(other_models=other_model)


@pytest.fixture(scope="package")
def server(settings, tmp_path_factory):
    with serving("up", settings, tmp_path_factory.mktemp("server")) as served:
        yield served


def _with_key(role):
    @pytest.fixture(scope="package", name=role)
    def http(server):
        with server.http(server.key(role, f"the {role}")) as client:
            yield client

    return http


producer, reviewer, admin = map(_with_key, ("producer", "reviewer", "admin"))
