"""Running the real `razbor` command, and waiting for things to happen."""

import os
import subprocess
import sys
import time
from pathlib import Path

RAZBOR = str(Path(sys.executable).with_name("razbor"))


def environment(settings):
    return os.environ | settings.environment()


def razbor(settings, *arguments, code=0, stdin="", cwd=None):
    done = subprocess.run(
        [RAZBOR, *map(str, arguments)],
        env=environment(settings),
        input=stdin,
        capture_output=True,
        text=True,
        timeout=240,
        cwd=cwd,
    )
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr
    return done


def start(settings, *arguments, **options):
    return subprocess.Popen([RAZBOR, *map(str, arguments)], env=environment(settings), text=True, **options)


def eventually(condition, seconds=90):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"not true after {seconds} s"
        time.sleep(0.01)
    return value
