"""The C allocator's settings on a worker."""

import ctypes
import functools
import os
import platform


@functools.cache
def reuse_freed_memory() -> None:
    """Undo the setting with which Dask starts workers, unless the user has chosen another.

    It makes glibc give every large array back to the system at once, and faulting the pages in
    again then takes as long as the work. These are the limits that glibc reaches by itself.
    """
    if os.environ.get("MALLOC_TRIM_THRESHOLD_") == "65536" and platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 64 * 2**20)
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 * 2**20)
