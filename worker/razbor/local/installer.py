"""A process that installs one conda-forge package into a folder, whole or not at all.

It prints the cause of a failure on standard output, apart from what rattler's threads may say at exit.
"""

import asyncio
import shutil
import sys
from pathlib import Path

import rattler
from rattler import exceptions

from razbor.local.folders import INSTALLED_AT

_SOLVE_SECONDS = 20
_FAILURES = (
    OSError,
    exceptions.DetectVirtualPackageError,
    exceptions.GatewayError,
    exceptions.InstallerError,
    exceptions.IoError,
    exceptions.SolverError,
)


async def _install(spec: str, prefix: Path, work: Path) -> None:
    solving = rattler.solve(
        ["conda-forge"],
        [spec],
        gateway=rattler.Gateway(cache_dir=work / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    # A closed network often drops packets instead of refusing them.
    records = await asyncio.wait_for(solving, _SOLVE_SECONDS)
    await rattler.install(
        records,
        work / "draft",
        cache_dir=work / "packages",
        alternative_target_prefix=prefix,
        show_progress=False,
    )
    (work / "draft" / INSTALLED_AT).write_bytes(bytes(prefix))
    if prefix.exists():
        prefix.rename(work / "replaced")
    (work / "draft").rename(prefix)


def main() -> None:
    spec, prefix = sys.argv[1], Path(sys.argv[2])
    # The caller holds the install lock, so whatever is here was left by a killed run.
    work = prefix.with_name(".installing")
    shutil.rmtree(work, ignore_errors=True)
    try:
        asyncio.run(_install(spec, prefix, work))
    except TimeoutError:
        print(f"no answer in {_SOLVE_SECONDS} s", flush=True)
    except _FAILURES as error:
        print(error, flush=True)
    finally:
        shutil.rmtree(work, ignore_errors=True)


if __name__ == "__main__":
    main()
