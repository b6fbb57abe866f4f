"""Local paths and fsspec URLs, behind one set of calls."""

import hashlib
import os
import re
from pathlib import Path
from typing import Any, BinaryIO

from pcqa_dist.errors import InputError

PathLike = str | os.PathLike[str]

# A scheme has two letters or more, which leaves out Windows drives.
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
_SAMPLE_BYTES = 4096
# What the various file systems call the facts that change with a file's content.
_VERSION_KEYS = ("etag", "generation", "lastmodified", "last_modified", "mtime", "created")


def is_url(path: PathLike) -> bool:
    """Whether `path` is a URL such as ``s3://bucket/cloud.ply``, rather than a local name."""
    return _URL.match(os.fspath(path)) is not None


def local_path(path: PathLike) -> Path:
    """An absolute path, with ``~`` as the home folder."""
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 (Path's raises for ~x.ply)


def absolute(path: PathLike) -> str:
    """A path or URL that means the same on a worker, whatever its working folder."""
    return os.fspath(path).rstrip("/") if is_url(path) else os.path.normpath(local_path(path))


def exists(path: str) -> bool:
    """Whether this process can see a file or folder."""
    if not is_url(path):
        return os.access(path, os.R_OK)
    try:
        system, key = _locate(path)
        return system.exists(key)
    except Exception:  # each backend has errors of its own, and opening the path will name them
        return False


def open_binary(path: PathLike) -> BinaryIO:
    """Open a file or URL for reading, or raise `InputError` with the reason."""
    name = os.fspath(path)
    try:
        if not is_url(name):
            return local_path(name).open("rb")
        system, key = _locate(name)
        if system.info(key)["type"] == "directory":
            raise IsADirectoryError(name)
        return system.open(key, "rb")
    except FileNotFoundError:
        raise InputError(f"{name}: no such file. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{name} is a folder. Name a file in it.") from None
    except Exception as error:  # Each fsspec backend has exceptions of its own.
        reason = " ".join(str(getattr(error, "strerror", None) or error).split())
        raise InputError(f"{name} cannot be opened: {reason}. Check the path and access.") from None


def fingerprint(path: PathLike) -> str:
    """A short text that changes whenever the file does, found without reading all of it.

    It covers the size, three samples of the content, and the times of the last change or an
    object store's ETag. The status-change time is among them because no program can restore
    it. Device numbers are not, because they differ between the nodes of a cluster.
    """
    with open_binary(path) as file:
        if is_url(path):
            system, key = _locate(os.fspath(path))
            facts = {name.lower(): value for name, value in system.info(key).items()}
            version = [str(facts.get(name)) for name in _VERSION_KEYS]
        else:
            status = os.fstat(file.fileno())
            version = [str(status.st_mtime_ns), str(status.st_ctime_ns)]
        size = file.seek(0, os.SEEK_END)
        digest = hashlib.sha256(repr((size, version)).encode())
        for offset in (0, size // 2, max(0, size - _SAMPLE_BYTES)):
            file.seek(offset)
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:32]


def _locate(url: str) -> tuple[Any, str]:
    import fsspec

    system, key = fsspec.url_to_fs(url)
    # A cached listing would hide a changed object.
    system.invalidate_cache()
    return system, key
