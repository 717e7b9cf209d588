"""One `razbor up` for these tests, with a home of its own: they claim from every task, and fuzz it."""

import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

import checkpoints
from web.served import serving

expect.set_options(timeout=60_000)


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


producer, reader, reviewer, admin = map(_with_key, ("producer", "reader", "reviewer", "admin"))


@pytest.fixture
def holder(server):
    """Makes a key, and a client that sends it."""
    with ExitStack() as clients:
        yield lambda role, name=None, **reach: clients.enter_context(
            server.http(server.key(role, name, **reach))
        )


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """A page on which no script may fail, break the security policy or reach outside."""
    faults = []
    with browser.new_context(locale="ru-RU") as context:
        opened = context.new_page()
        opened.on("pageerror", lambda error: faults.append(str(error)))
        opened.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        opened.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        yield opened
    assert faults == []
