import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from private_servers import answer, sql
from razbor.contracts.errors import UnavailableError
from razbor.local import programs
from razbor.local.programs import postgres_program, redis_program
from razbor.local.servers import attach


@pytest.fixture
def real_postgres(used_home):
    return postgres_program(used_home, "postgres")


@pytest.fixture
def path_folder(new_home, real_postgres, monkeypatch):
    """The only folder on PATH, on a machine that seems to have no server programs."""
    folder = new_home.with_name("bin")
    folder.mkdir()
    monkeypatch.setattr(programs, "USUAL_FOLDERS", ())
    monkeypatch.setenv("PATH", str(folder))
    return folder


@pytest.fixture
def no_network(monkeypatch):
    """Downloads go to a port of ours that refuses connections."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name in ("https_proxy", "HTTPS_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{closed.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        yield


def test_a_link_on_path_leads_to_the_whole_installation(new_home, path_folder, real_postgres):
    (path_folder / "postgres").symlink_to(real_postgres)
    assert postgres_program(new_home, "pg_dump") == real_postgres.with_name("pg_dump")


@pytest.mark.parametrize("kind", ["wrapper", "client only"])
def test_a_wrapper_or_a_client_alone_is_passed_over(new_home, path_folder, real_postgres, monkeypatch, kind):
    for name in ("pg_dump", "pg_restore", "initdb"):
        (path_folder / name).symlink_to(real_postgres.with_name(name))
    if kind == "wrapper":
        (path_folder / "postgres").write_text(f'#!/bin/sh\n"{real_postgres}" "$@"\n')
        (path_folder / "postgres").chmod(0o755)
    monkeypatch.setenv("PATH", f"{path_folder}{os.pathsep}{real_postgres.parent}")
    assert postgres_program(new_home, "pg_dump") == real_postgres.with_name("pg_dump")


@pytest.mark.usefixtures("no_network")
def test_existing_data_decides_the_major_version(home):
    (home / "servers" / "postgres" / "PG_VERSION").write_text("99\n")
    with pytest.raises(UnavailableError, match=r"(?s)Postgres 99.*apt install postgresql-99"):
        attach(home)


def test_damaged_data_is_reported_and_left_alone(home):
    (home / "servers" / "postgres" / "PG_VERSION").unlink()
    with pytest.raises(UnavailableError, match="is damaged"):
        attach(home)
    assert (home / "servers" / "postgres" / "base").exists()


@pytest.mark.usefixtures("path_folder", "no_network")
def test_with_no_network_the_error_names_the_package_and_nothing_is_half_installed(new_home):
    with pytest.raises(UnavailableError, match=r"(?s)refused.*apt install redis-server"):
        redis_program(new_home)
    assert [path.name for path in (new_home / "programs").iterdir()] == ["install.lock"]


@pytest.mark.usefixtures("path_folder")
def test_a_bare_machine_gets_both_servers_once_and_its_home_may_move(new_home, caplog):
    home = new_home / "мой дом"
    (home / "programs" / ".installing" / "draft" / "bin").mkdir(parents=True)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(attach, [home, home])
    with first, second:
        assert answer(first)
        sql(first, "CREATE TABLE kept AS SELECT 7 AS number")
        url = first.database_url.replace("+psycopg", "")
        assert b"kept" in subprocess.check_output([postgres_program(home, "pg_dump"), url])
    assert [message.split()[0] for message in caplog.messages] == ["Postgres", "Redis"]

    with attach(home.rename(new_home / "moved")) as servers:
        assert sql(servers, "SELECT number FROM kept") == 7


@pytest.mark.usefixtures("path_folder")
def test_a_path_too_long_for_conda_forge_installs_in_the_users_cache(new_home, monkeypatch):
    monkeypatch.setenv("HOME", str(new_home / "user"))
    assert redis_program(new_home / ("x" * 250)).is_relative_to(new_home / "user" / ".cache")
