"""Folders of Zarr data, on a local disk or at a URL."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import fsspec
import numpy as np
import zarr
from fsspec.implementations.asyn_wrapper import AsyncFileSystemWrapper
from numpy.typing import NDArray
from zarr.abc.store import Store
from zarr.core.buffer import default_buffer_prototype
from zarr.core.buffer.cpu import Buffer
from zarr.core.sync import collect_aiterator, sync
from zarr.storage import FsspecStore, LocalStore

from pcqa_dist.errors import InputError, StorageError
from pcqa_dist.io.paths import is_url

_LITTER = re.compile(r"\.lock|zarr\.[0-9a-f]{32}\.partial")


def zarr_store(path: str) -> Store:
    if not is_url(path):
        return LocalStore(path)
    try:
        # Other machines write here too, so a remembered listing would be wrong.
        system, key = fsspec.url_to_fs(path, use_listings_cache=False)
    except (ImportError, ValueError) as error:
        raise InputError(f"{path}: cannot use this URL ({error}).") from error
    # `FsspecStore.from_url` would open a session for each thread, and close none of them.
    return FsspecStore(AsyncFileSystemWrapper(system, asynchronous=True), path=key)


def names_in(path: str) -> list[str]:
    """What a folder holds; nothing if it does not exist."""
    return sorted(collect_aiterator(zarr_store(path).list_dir("")))


def remove(path: str) -> None:
    """Delete a file or folder of our own making, if it exists."""
    parent, _, name = path.rpartition("/")
    store = zarr_store(parent)
    with writing(path):
        sync(store.delete_dir(name) if names_in(path) else store.delete(name))


def read_object(path: str) -> NDArray[np.uint8] | None:
    """A file's bytes, or None if there is no such file."""
    parent, _, name = path.rpartition("/")
    store, prototype = zarr_store(parent), default_buffer_prototype()
    if isinstance(store, LocalStore):  # spares a trip through Zarr's event loop
        buffer = store.get_sync(name, prototype=prototype) if store.root.is_dir() else None
    else:
        buffer = sync(store.get(name, prototype))
    return None if buffer is None else buffer.as_numpy_array()


def write_object(path: str, content: Any) -> None:
    """Write or replace a file, whole or not at all."""
    parent, _, name = path.rpartition("/")
    store, buffer = zarr_store(parent), Buffer.from_bytes(content)
    with writing(path):
        if isinstance(store, LocalStore):
            store.set_sync(name, buffer)
        else:
            sync(store.set(name, buffer))


def write_metadata(path: str, document: dict[str, Any]) -> None:
    """Replace a group's or an array's description, and touch nothing else."""
    write_object(f"{path}/zarr.json", json.dumps(document).encode())


def group_metadata(attributes: dict[str, Any] | None = None) -> dict[str, Any]:
    return {"zarr_format": 3, "node_type": "group", "attributes": attributes or {}}


def make_group(path: str, attributes: dict[str, Any] | None = None) -> None:
    """Mark a folder as a group. Unlike Zarr's mode "w", this never deletes anything."""
    write_metadata(path, group_metadata(attributes))


def group_attributes(path: str) -> dict[str, Any]:
    """The attributes of the group at `path`; none if there is no readable group."""
    try:
        return dict(zarr.open_group(zarr_store(path), mode="r", use_consolidated=False).attrs)
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AssertionError):
        return {}


def require_vacant(path: str, purpose: str) -> None:
    """Refuse a place that holds anything but the litter of a write that was killed."""
    is_file = not is_url(path) and Path(path).is_file()
    if is_file or any(not _LITTER.fullmatch(name) for name in names_in(path)):
        raise InputError(f"{path}: exists and is not {purpose}; name a new or empty folder.")


@contextmanager
def writing(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"{path}: cannot write ({error.strerror or error}); make room or fix the permissions, "
            "then run the same command to resume."
        ) from error
