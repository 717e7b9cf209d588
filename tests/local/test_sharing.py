import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from private_servers import USER, answer, main_process, processes, sql, user
from processes import eventually
from razbor.local.servers import attach


def test_data_and_urls_outlast_the_servers(home):
    with attach(home) as first:
        sql(first, "CREATE TABLE kept AS SELECT 'Яма' AS text")
    assert not processes(home / "servers" / "postgres")
    with attach(home) as second:
        assert (second.database_url, second.broker_url) == (first.database_url, first.broker_url)
        assert sql(second, "SELECT lower(text) FROM kept") == "яма"


def test_the_command_that_started_the_servers_does_not_strand_another(home):
    with user(home) as first:
        assert first.stdout.readline()
        with attach(home) as second:
            started = sql(second, "SELECT pg_postmaster_start_time()")
            first.communicate()
            assert first.returncode == 0
            assert answer(second)
            assert sql(second, "SELECT pg_postmaster_start_time()") == started


def test_the_last_close_returns_when_the_servers_are_gone_and_may_be_repeated(home):
    with attach(home) as servers:
        running = [main_process(home, "postgres"), main_process(home, "redis")]
        servers.close()
        assert not any(process.is_running() for process in running)


def test_two_first_runs_at_once_share_one_database(new_home):
    with user(new_home) as first, user(new_home) as second:
        assert first.stdout.readline() == second.stdout.readline() != ""
        assert (new_home / "servers" / "postgres.log").read_text().count("ready to accept") == 1


def test_users_may_come_and_go_while_the_servers_start_and_stop(home):
    def visit(_):
        with attach(home) as servers:
            return answer(servers)

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(visit, range(30)))


def test_attaching_during_a_shutdown_gets_new_servers(home):
    with user(home) as last, ThreadPoolExecutor(1) as pool:
        assert last.stdout.readline()
        postgres, redis = main_process(home, "postgres"), main_process(home, "redis")
        # The keeper cannot finish its shutdown while Postgres is suspended.
        postgres.suspend()
        last.kill()
        eventually(lambda: not redis.is_running())
        attaching = pool.submit(attach, home)
        postgres.resume()
        with attaching.result() as servers:
            assert answer(servers)
            assert not postgres.is_running()


@pytest.mark.parametrize(
    "child",
    ["os.fork() or (sys.stdin.read(), os._exit(0))", "subprocess.Popen(['cat'], close_fds=False)"],
    ids=["fork", "exec"],
)
def test_killing_the_last_user_leaves_nothing_running_even_if_its_child_lives(home, child):
    script = "import os, subprocess" + USER.replace("    print", f"    {child}\n    print")
    with user(home, script) as last:
        assert last.stdout.readline()
        last.kill()
        eventually(lambda: not processes(home))


def test_ctrl_c_leaves_the_servers_up_for_the_commands_own_clean_up(home):
    script = """
import pathlib, signal, sys
from razbor.local.servers import attach
signal.signal(signal.SIGINT, signal.default_int_handler)
with attach(pathlib.Path(sys.argv[1])):
    try:
        print(flush=True)
        sys.stdin.read()
    except KeyboardInterrupt:
        print(flush=True)
        sys.stdin.read()
"""
    with user(home, script, process_group=0) as command:
        assert command.stdout.readline()
        postgres = main_process(home, "postgres")
        assert all(os.getsid(main_process(home, name).pid) != os.getsid(0) for name in ("postgres", "redis"))
        os.killpg(command.pid, signal.SIGINT)
        assert command.stdout.readline()
        with attach(home) as servers:
            assert answer(servers)
            assert postgres.is_running()


def test_the_keeper_loads_only_the_standard_library():
    script = "import sys; had = set(sys.modules); import razbor.local.keeper; print(*set(sys.modules) - had)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names == {"razbor"}
