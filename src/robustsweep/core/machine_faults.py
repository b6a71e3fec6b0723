"""Tells a machine that ran out of memory or disk from an estimator that failed."""

import errno
import re
from collections.abc import Iterator

_NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE}
# As R, the C library, PyTorch, JAX, Julia, C++, the dynamic loader and a Python child process word it.
_NO_MEMORY = re.compile(
    r"cannot allocate vector of size|[Cc]an(not|'t) allocate memory|CUDA out of memory|RESOURCE_EXHAUSTED"
    r"|std::bad_alloc|failed to map segment|MemoryError"
)


def is_lack_of_memory(error: BaseException) -> bool:
    """Say whether the error, or one that it was raised while handling, is a failed allocation."""
    return any(map(_is_failed_allocation, _chain(error)))


def is_machine_fault(error: BaseException) -> bool:
    """Say whether the machine lacked memory, disk space or file handles."""
    has_no_room = any(isinstance(each, OSError) and each.errno in _NO_ROOM for each in _chain(error))
    return has_no_room or is_lack_of_memory(error)


def _is_failed_allocation(error: BaseException) -> bool:
    if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM):
        return True
    # These are how an estimator rejects its input, whatever their words.
    if isinstance(error, ValueError | TypeError | ArithmeticError | AssertionError | LookupError):
        return False
    return bool(_NO_MEMORY.search(f"{type(error).__name__} {error} {getattr(error, 'stderr', '')}"))


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
