"""How a job sets up its numerical libraries and its use of memory."""

import ctypes
import os
import platform

JOB_VARIABLES = {
    # More threads would multiply with the jobs, and change how sums round.
    **dict.fromkeys(
        ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
    ),
    # Some file systems have no locks, and a cube never changes once it has its name.
    "HDF5_USE_FILE_LOCKING": "FALSE",
}
# glibc's M_TRIM_THRESHOLD and M_MMAP_THRESHOLD, with the variables that set them when a process starts.
_ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": (-1, 2**28), "MALLOC_MMAP_THRESHOLD_": (-3, 2**25)}


def reuse_freed_memory() -> None:
    """Stop glibc from returning each trial's arrays to the kernel: page faults take a quarter of a job."""
    if platform.libc_ver()[0] == "glibc":
        for variable, setting in _ALLOCATOR.items():
            if variable not in os.environ:
                ctypes.CDLL(None).mallopt(*setting)
