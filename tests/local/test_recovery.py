import contextlib
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import psycopg
import pytest

from private_servers import answer, main_process, processes, sql, user
from processes import eventually
from razbor.contracts.errors import UnavailableError
from razbor.local.servers import attach


@pytest.mark.parametrize("name", ["postgres", "redis", "keeper"])
def test_a_killed_process_comes_back_with_nothing_lost(home, name):
    with attach(home) as servers:
        sql(servers, "CREATE TABLE kept AS SELECT 7 AS number")
        killed = main_process(home, name)
        killed.kill()
        eventually(lambda: main_process(home, name) not in (None, killed) and answer(servers))
        assert sql(servers, "SELECT number FROM kept") == 7


def test_a_busy_query_of_a_killed_postgres_does_not_block_its_restart(home):
    def spin():
        with contextlib.suppress(psycopg.OperationalError):
            sql(servers, "DO $$ BEGIN LOOP END LOOP; END $$")

    with ThreadPoolExecutor(1) as pool, attach(home) as servers:
        spinning = pool.submit(spin)
        eventually(lambda: sql(servers, "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'DO %'"))
        main_process(home, "postgres").kill()
        eventually(lambda: spinning.done() and answer(servers))


def test_killing_the_keeper_and_its_user_does_not_block_the_next_run(home):
    with user(home) as command:
        assert command.stdout.readline()
        command.send_signal(signal.SIGSTOP)
        main_process(home, "keeper").kill()
        command.kill()
    with attach(home) as servers:
        assert answer(servers)


def test_servers_that_outlive_their_keeper_are_replaced(home):
    """Only Linux can end them with their parent. Suspended, they stay as they would elsewhere."""
    with attach(home) as servers:
        orphan = main_process(home, "postgres")
        orphan.suspend()
        main_process(home, "keeper").kill()
        eventually(lambda: main_process(home, "postgres") not in (None, orphan) and answer(servers))


def test_closing_just_after_the_keeper_was_killed_still_ends_the_servers(home):
    with attach(home):
        main_process(home, "keeper").kill()
    assert not processes(home / "servers" / "postgres")


def test_a_first_run_killed_during_initdb_leaves_nothing_half_made(new_home):
    with user(new_home) as command:
        eventually(lambda: (new_home / "servers" / "postgres.new" / "PG_VERSION").exists())
        initdb, keeper = main_process(new_home, "initdb"), main_process(new_home, "keeper")
        initdb.suspend()
        command.kill()
        keeper.kill()
        with contextlib.suppress(psutil.NoSuchProcess):
            initdb.kill()
    assert not (new_home / "servers" / "postgres").exists()
    with attach(new_home) as servers:
        assert answer(servers)


def test_process_ids_left_from_before_a_reboot_harm_nobody(home):
    with attach(home) as servers:
        sockets = Path(sql(servers, "SHOW unix_socket_directories"))
        pid_files = [home / "servers" / "postgres" / "postmaster.pid", sockets / ".s.PGSQL.5432.lock"]
        saved = {path: path.read_text().partition("\n")[2] for path in pid_files}
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        sockets.mkdir(mode=0o700, exist_ok=True)
        for path, rest in saved.items():
            path.write_text(f"{bystander.pid}\n{rest}")
        with attach(home) as servers:
            assert answer(servers)
        assert bystander.poll() is None


def test_deleting_the_home_ends_its_servers(home):
    with attach(home):
        running = [main_process(home, name) for name in ("postgres", "redis")]
        # The servers remove some of their files themselves as they stop.
        shutil.rmtree(home, ignore_errors=True)
        eventually(lambda: not any(process.is_running() for process in running))


def test_a_server_that_cannot_start_is_reported_with_its_log_and_nothing_stays(home):
    control = home / "servers" / "postgres" / "global" / "pg_control"
    control.rename(home / "aside")
    with pytest.raises(UnavailableError, match=r"(?s)postgres\.log.*pg_control.*try again"):
        attach(home)
    eventually(lambda: not processes(home))
    (home / "aside").rename(control)
    with attach(home) as servers:
        assert answer(servers)
