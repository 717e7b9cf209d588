import os
import stat
from pathlib import Path

import kombu
import psycopg
import pytest

from private_servers import answer, connect, main_process, sql
from processes import eventually
from razbor.contracts.errors import UnavailableError
from razbor.local.keeper import LOG_BYTES
from razbor.local.servers import attach

only_as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def socket_folder(servers):
    return Path(servers.broker_url.removeprefix("redis+socket://")).parent


def test_a_new_home_is_private_and_nothing_listens_on_the_network(new_home):
    with attach(new_home) as servers:
        assert mode(new_home) == mode(socket_folder(servers)) == 0o700
        assert not main_process(new_home, "postgres").net_connections("inet")
        assert not main_process(new_home, "redis").net_connections("inet")


def test_an_open_home_keeps_its_mode_and_its_contents_become_private(home):
    for folder in (home, home / "servers", home / "servers" / "postgres"):
        folder.chmod(0o755)
    with attach(home):
        assert mode(home) == 0o755
        assert {mode(path) for path in home.iterdir()} == {0o700}


def test_postgres_keeps_everything_and_redis_nothing(home):
    with attach(home) as servers, kombu.Connection(servers.broker_url) as broker:
        assert sql(servers, "SHOW fsync") == sql(servers, "SHOW synchronous_commit") == "on"
        settings = broker.default_channel.client.config_get()
        assert [settings[name] for name in ("save", "appendonly")] == ["", "no"]
        assert settings["maxmemory-policy"] == "noeviction"


def test_failed_statements_leave_no_text_in_the_logs(home):
    with attach(home) as servers, connect(servers) as connection:
        connection.execute("CREATE TABLE texts (text text UNIQUE)")
        for statement, values in [
            ("INSERT INTO texts VALUES (%s), (%s)", ["Иванова"] * 2),
            ("SELECT %s::text::int", ["Иванова"]),
            ("SELECT 'Иванова' FROM nowhere", None),
            ("SELECT 1 'Иванова'", None),
        ]:
            with pytest.raises(psycopg.Error):
                connection.execute(statement, values)
    assert not any("Иванова".encode() in log.read_bytes() for log in home.glob("servers/*.log*"))


def test_a_log_does_not_grow_without_bound(home):
    log = home / "servers" / "postgres.log"
    with attach(home) as servers:
        sql(servers, f"DO $$ BEGIN RAISE LOG '%', repeat('x', {LOG_BYTES}); END $$")
        eventually(lambda: log.stat().st_size < LOG_BYTES)
        assert log.with_suffix(".log.1").stat().st_size > LOG_BYTES


@pytest.mark.parametrize("squatter", ["open folder", "link", pytest.param("other user", marks=only_as_root)])
def test_a_socket_folder_made_by_someone_else_is_not_used(home, squatter):
    home = home.rename(home.with_name("мой дом"))
    with attach(home) as servers:
        usual = socket_folder(servers)
    assert not usual.exists()
    if squatter == "link":
        usual.symlink_to(home)
    else:
        usual.mkdir(mode=0o700)
        usual.chmod(0o777) if squatter == "open folder" else os.chown(usual, 12345, -1)
    try:
        with attach(home) as first, attach(home) as second:
            assert socket_folder(first) == socket_folder(second) != usual
            assert answer(second)
    finally:
        usual.unlink() if squatter == "link" else usual.rmdir()


@only_as_root
def test_root_does_not_take_over_the_servers_of_another_user(home):
    os.chown(home / "servers", 12345, -1)
    with pytest.raises(UnavailableError, match="belongs to another user"):
        attach(home)


def test_a_home_that_is_a_file_is_refused(new_home):
    new_home.touch()
    with pytest.raises(UnavailableError, match="Set RAZBOR_HOME"):
        attach(new_home)
