"""Paths and URLs as workers need them."""

import os

from pcqa_dist.io.paths import is_url


def absolute(path: str | os.PathLike[str]) -> str:
    """A path that means the same on a worker, whatever its working folder."""
    text = os.fspath(path)
    if is_url(text):
        return text.rstrip("/")
    return os.path.abspath(os.path.expanduser(text))  # noqa: PTH100, PTH111 (links stay links)


def exists(path: str) -> bool:
    """Whether this process can see a file or folder."""
    if not is_url(path):
        return os.access(path, os.R_OK)
    import fsspec

    try:
        system, name = fsspec.url_to_fs(path)
        system.invalidate_cache()
        return system.exists(name)
    except Exception:  # each backend has errors of its own, and opening the path will name them
        return False
