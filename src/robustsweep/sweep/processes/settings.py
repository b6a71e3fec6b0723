"""How a job sets up its numerical libraries and its use of memory."""

import ctypes
import gc
import os
import platform

# More threads would multiply with the jobs, and change how sums round.
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# glibc's M_TRIM_THRESHOLD and M_MMAP_THRESHOLD, with the variables that set them when a process starts.
_ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": (-1, 2**28), "MALLOC_MMAP_THRESHOLD_": (-3, 2**25)}


def use_one_thread() -> None:
    """Takes effect only before NumPy is imported."""
    os.environ.update(dict.fromkeys(_THREAD_LIMITS, "1"))


def reuse_freed_memory() -> None:
    """By default glibc returns each trial's arrays to the kernel, and page faults take a quarter of a job."""
    if platform.libc_ver()[0] == "glibc":
        for variable, setting in _ALLOCATOR.items():
            if variable not in os.environ:
                ctypes.CDLL(None).mallopt(*setting)


def collect_garbage_seldom() -> None:
    """For planning and plotting, which make many small objects. A trial's garbage may hold large arrays."""
    gc.set_threshold(100_000)
