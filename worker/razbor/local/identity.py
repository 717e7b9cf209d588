"""Who a server runs as. Postgres refuses root, yet people do run as root in containers."""

import ctypes
import os
import pwd
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

_CLONE_NEWUSER = 0x10000000
_PR_SET_PDEATHSIG = 1
_PR_SET_SECUREBITS = 28
_PR_CAP_AMBIENT = 47
_PR_CAP_AMBIENT_RAISE = 2
_SECBIT_NO_SETUID_FIXUP = 4
_CAPABILITY_VERSION_3 = 0x20080522
_CAP_DAC_OVERRIDE = 1

_libc = ctypes.CDLL(None, use_errno=True)


@dataclass(frozen=True)
class Identity:
    # Whom the server's files must belong to, as seen from outside.
    owner: int
    # Called in the child, between fork and exec.
    assume: Callable[[], None]


def own_identity() -> Identity:
    return Identity(os.geteuid(), lambda: None)


def postgres_identity(needed: Sequence[Path]) -> Identity | None:
    """An identity other than root that can reach the `needed` paths, if this machine allows one."""
    if os.geteuid() != 0:
        return own_identity()
    if sys.platform == "linux":
        # initdb insists on a user with a name, even in a namespace.
        nobody = pwd.getpwnam("nobody")
        for identity in (
            Identity(0, partial(_enter_user_namespace, nobody)),
            Identity(nobody.pw_uid, partial(_become, nobody)),
        ):
            if _can_reach(identity, needed):
                return identity
    return None


def end_with_parent(signal_number: int) -> None:
    """Have Linux send this signal when the parent dies. Call last: a change of identity cancels it."""
    if sys.platform == "linux":
        _prctl(_PR_SET_PDEATHSIG, signal_number)


def _can_reach(identity: Identity, paths: Sequence[Path]) -> bool:
    # Neither change can be undone, so a child tries it.
    child = os.fork()
    if child == 0:
        reached = False
        try:
            identity.assume()
            reached = all(os.access(path, os.X_OK) for path in paths)
        finally:
            os._exit(0 if reached else 1)
    return os.waitpid(child, 0)[1] == 0


def _enter_user_namespace(user: pwd.struct_passwd) -> None:
    """Look like an ordinary user from inside, and remain the owner of root's files."""
    group = os.getegid()
    _check(_libc.unshare(_CLONE_NEWUSER))
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user.pw_uid} 0 1")
    Path("/proc/self/gid_map").write_text(f"{user.pw_gid} {group} 1")


def _become(user: pwd.struct_passwd) -> None:
    """Keep one of root's capabilities, to pass through root's private folders without opening them to all."""
    _prctl(_PR_SET_SECUREBITS, _SECBIT_NO_SETUID_FIXUP)
    os.setgroups([])
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)
    kept = 1 << _CAP_DAC_OVERRIDE
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
    effective_permitted_inheritable = (ctypes.c_uint32 * 6)(kept, kept, kept)
    _check(_libc.capset(header, effective_permitted_inheritable))
    _prctl(_PR_CAP_AMBIENT, _PR_CAP_AMBIENT_RAISE, _CAP_DAC_OVERRIDE)


def _prctl(option: int, first: int, second: int = 0) -> None:
    _check(_libc.prctl(option, *map(ctypes.c_ulong, (first, second, 0, 0))))


def _check(result: int) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
