"""Waiting for the fit that a task's labels call for."""

from contextlib import AbstractContextManager, nullcontext

from razbor.client.session import Session
from razbor.contracts import queues
from razbor.contracts.errors import RazborError
from razbor.kinds.stages import announce
from razbor.pipeline.tasks import versions as tasks
from razbor.store.catalog.tasks import Version


def catch_up(
    session: Session,
    version: Version,
    timeout: float | None = None,
    while_fitting: AbstractContextManager[None] | None = None,
) -> None:
    """The wait is spent within `while_fitting`, which may listen to the fit's stages."""
    from razbor.pipeline.learning import oversight, progress
    from razbor.pipeline.working import sweep

    # The sweep's part on new labels, in case no worker is running.
    session.wake(sweep.tend(session.database)[0])
    if not (version := tasks.reread(session.database, version)).published:
        # The sweep keeps only versions in use up to date.
        with session.database.transaction() as connection:
            oversight.want_fit_if_due(connection, version)
    version = tasks.reread(session.database, version)
    if not version.fit_owed:
        return
    session.broker.ask_fit(version.id)

    def fitted() -> Version | None:
        now = tasks.reread(session.database, version)
        if now.fits_done >= version.fits_wanted:
            return now
        if while_fitting is not None:
            announce(progress.stage_of(session.database, version))
        return None

    with while_fitting or nullcontext():
        done = session.wait_for(fitted, queues.LEARN, timeout)
    if done is None:
        raise TimeoutError(f"The fit is not done after {timeout:g} s. It goes on; wait again.")
    if done.fit_error:
        raise RazborError(f"The labels are stored, but the fit failed. {done.fit_error}")
