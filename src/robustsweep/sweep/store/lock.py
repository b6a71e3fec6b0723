"""Lets one run at a time use a results folder."""

import errno
from contextlib import ExitStack, suppress

from robustsweep.core.errors import UserError
from robustsweep.sweep.store.paths import Store

_NO_FLOCK = {errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EINVAL, 524}  # the last is NFS's ENOTSUPP


class _NoLocks(UserError):
    pass


def lock_against_runs(store: Store) -> ExitStack:
    """Take the lock only where a run can have taken it, for a command that has no config to ask."""
    with suppress(_NoLocks):
        if store.lock.exists():
            return lock_results(store, enabled=True)
    return ExitStack()


def lock_results(store: Store, *, enabled: bool) -> ExitStack:
    """Lock the results until what is returned is closed, or the process ends in any way."""
    store.root.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        if enabled:
            file = stack.enter_context(store.lock.open("a"))
            try:
                import fcntl  # Windows has none, and needs none to plan or to fit

                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise UserError(
                    f"another run is using {store.results}. Wait for it to end, set another `results` "
                    "folder, or add --dry-run if you only want to look."
                ) from None
            except (ImportError, OSError) as error:
                if isinstance(error, OSError) and error.errno not in _NO_FLOCK:
                    raise
                raise _NoLocks(
                    f"the file system of {store.results} cannot lock files with flock, as with NFS without "
                    "its lock service, or Lustre without the mount option `flock`. Set `results` to a folder "
                    "elsewhere, or set `lock: false` in the config and start only one run at a time."
                ) from None
        return stack.pop_all()
