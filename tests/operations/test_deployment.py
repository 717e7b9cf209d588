"""No Docker engine is needed: the compose file is checked, and its commands run natively."""

import os
import shutil
import socket
import subprocess
import sys
import zipfile
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from processes import RAZBOR, environment, eventually, razbor, start
from razbor import Client
from razbor.local.servers import attach

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def compose_config(empty_file, **variables):
    for command in (["docker", "compose"], ["docker-compose"]):
        if (
            shutil.which(command[0])
            and not subprocess.run([*command, "version"], capture_output=True).returncode
        ):
            arguments = [*command, "--env-file", empty_file, "config"]
            usual = {"PATH": os.environ["PATH"]}
            return subprocess.run(arguments, cwd=ROOT, env=usual | variables, capture_output=True, text=True)
    if os.environ.get("CI"):
        pytest.fail("Docker Compose is not installed")
    return pytest.skip("Docker Compose is not installed")


def test_compose_is_valid_has_no_password_of_its_own_and_publishes_only_the_desk(tmp_path):
    (empty := tmp_path / "env").touch()
    assert "PASSWORD" in compose_config(empty).stderr
    done = compose_config(empty, POSTGRES_PASSWORD="first", REDIS_PASSWORD="second")
    assert done.returncode == 0, done.stderr
    services = yaml.safe_load(done.stdout)["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["web"]
    assert "127.0.0.1" in str(services["web"]["ports"])
    assert {name for name, service in services.items() if "healthcheck" not in service} == {"migrate"}


def test_the_commands_of_compose_run_a_job_and_pass_their_health_checks(new_settings, new_task):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    natively = {"razbor": RAZBOR, "python": sys.executable, "0.0.0.0": "127.0.0.1"}

    def native(words):
        return [natively.get(word, word).replace("8000", port) for word in words]

    def healthy(name):
        check = native(SERVICES[name]["healthcheck"]["test"][1:])
        return not subprocess.run(check, env=environment(settings), capture_output=True).returncode

    with attach(new_settings().home) as servers, ExitStack() as running:
        settings = new_settings(database_url=servers.database_url, broker_url=servers.broker_url)
        assert "razbor migrate" in razbor(settings, *SERVICES["worker"]["command"], code=1).stderr
        razbor(settings, *SERVICES["migrate"]["command"])
        assert not healthy("worker")
        started = []
        for name in ("worker", "web"):
            started.append(running.enter_context(start(settings, *native(SERVICES[name]["command"]))))
            running.callback(started[-1].terminate)
            eventually(lambda name=name: healthy(name))
        with Client(settings) as producer:
            assert producer.submit(new_task(), ["яма"]).results(wait=True)[0].status == "accepted"
    assert [process.returncode for process in started] == [0, 0]


def test_the_wheel_carries_every_file_of_the_package(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    shipped = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    files = [path for path in (ROOT / "worker/razbor").rglob("*") if path.is_file() and path.suffix != ".pyc"]
    assert {str(path.relative_to(ROOT / "worker")) for path in files} <= shipped
    assert any("migrations/versions/" in name for name in shipped)
