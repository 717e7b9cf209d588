import os
import subprocess
import sys

import pytest

from private_servers import answer, main_process, sql, user
from razbor.local.servers import attach

root_on_linux = pytest.mark.skipif(os.geteuid() != 0 or sys.platform != "linux", reason="needs root on Linux")
# Without CAP_SETFCAP, root cannot map itself into a user namespace.
NO_NAMESPACES = ["setpriv", "--bounding-set=-all,+chown,+dac_override,+fowner,+kill,+setgid,+setuid,+setpcap"]


@pytest.mark.parametrize("name", ["мой дом, 100% 'a' \"b\" $c;#?", "/".join(["очень-длинный-путь" * 5] * 3)])
def test_any_path_serves_as_a_home_and_cron_finds_the_same_servers(new_home, name):
    home = new_home / name
    cron = {"PATH": os.environ["PATH"], "LC_ALL": "C", "TMPDIR": str(new_home), "PGPORT": "1", "PGDATA": "/x"}
    with user(home, env=cron) as command:
        urls = command.stdout.readline().split()
        with attach(home) as servers:
            assert urls == [servers.database_url, servers.broker_url]
            assert answer(servers)
            assert sql(servers, "SHOW server_encoding") == "UTF8"


def test_a_relative_path_and_a_link_name_the_same_home(home, monkeypatch):
    link = home.with_name("link")
    link.symlink_to(home)
    with attach(link) as linked, monkeypatch.context() as patch:
        patch.chdir(home.parent)
        with attach(home.relative_to(home.parent)) as relative:
            assert relative.database_url == linked.database_url


@root_on_linux
def test_an_ordinary_user_runs_the_servers(new_home):
    as_user = ["unshare", "--user", "--map-user=daemon"]
    if subprocess.run([*as_user, "true"], capture_output=True).returncode:
        pytest.skip("this machine forbids user namespaces")
    with user(new_home, under=as_user) as command:
        assert command.stdout.readline()


@root_on_linux
def test_root_without_user_namespaces_runs_postgres_as_nobody_and_loosens_nothing(new_home):
    with user(new_home, under=NO_NAMESPACES) as command:
        assert command.stdout.readline()
        assert main_process(new_home, "postgres").username() == "nobody"
        assert not any(folder.stat().st_mode & 0o077 for folder in (new_home.parent, new_home))
        with attach(new_home) as servers:
            sql(servers, "CREATE TABLE kept AS SELECT 7 AS number")
    # The same data, on a machine that may allow namespaces.
    with attach(new_home) as servers:
        assert sql(servers, "SELECT number FROM kept") == 7


@root_on_linux
def test_root_can_use_a_home_inside_the_private_folder_of_another_user(home):
    os.chown(home.parent, 12345, 12345)
    with attach(home) as servers:
        assert answer(servers)


@root_on_linux
def test_root_that_can_become_no_one_else_is_told_what_to_do(new_home):
    with user(new_home, under=["setpriv", "--bounding-set=-all"], stderr=subprocess.PIPE) as command:
        assert "Use an ordinary user" in command.communicate()[1]
