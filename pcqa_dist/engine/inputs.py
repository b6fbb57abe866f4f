"""The clouds that a run is given: files, tiled clouds and arrays."""

import hashlib
import os
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pcqa_dist.engine.held import HeldCloud, order_rows, rows_of
from pcqa_dist.errors import InputError
from pcqa_dist.io.cloud import Cloud
from pcqa_dist.io.clouds import open_cloud, read_cloud
from pcqa_dist.io.paths import absolute, exists, fingerprint, is_url

CloudLike = Cloud | str | os.PathLike[str]


@dataclass(frozen=True)
class CloudInput:
    """A cloud as it was when the run began. `key` changes whenever its content does."""

    name: str
    key: str
    origin: Cloud | str
    is_tiled: bool = False

    @classmethod
    def of(cls, cloud: CloudLike, role: str, lasting: bool) -> "CloudInput":
        """Arrays are hashed only if the key has to be `lasting`, that is, goes into a store."""
        if isinstance(cloud, Cloud):
            return cls(
                cloud.name or role, _hash_arrays(cloud) if lasting else uuid.uuid4().hex, cloud
            )
        if not isinstance(cloud, str | os.PathLike):
            raise InputError(
                f"The {role} is a {type(cloud).__name__}; give a path or pcqa_dist.Cloud(xyz, rgb)."
            )
        path = absolute(cloud)
        if (is_url(path) or Path(path).is_dir()) and exists(f"{path}/zarr.json"):
            from pcqa_dist.engine import tiled

            if tiled.is_tiled(path):
                return cls(path, tiled.read_summary(path)["id"], path, is_tiled=True)
        return cls(path, _file_key(path), path)

    def count(self) -> int:
        """The number of points, or a fair estimate, without reading them."""
        if isinstance(self.origin, Cloud):
            return len(self.origin)
        if self.is_tiled:
            from pcqa_dist.engine import tiled

            return tiled.read_summary(self.origin)["facts"]["points"]
        return open_cloud(self.origin).count


def digest(*parts: Any) -> str:
    """A short key for plain values that have a faithful `repr`."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def hold_arrays(name: str, cloud: Cloud) -> HeldCloud:
    return HeldCloud(order_rows(name, rows_of(cloud)))


def hold_file(path: str, key: str) -> HeldCloud:
    cloud = read_cloud(path)
    require_unchanged(path, key)
    return hold_arrays(path, cloud)


def require_unchanged(path: str, key: str) -> None:
    if _file_key(path) != key:
        raise InputError(f"{path}: changed during the run; run again once it is complete.")


def _file_key(path: str) -> str:
    return digest(path, fingerprint(path))


def _hash_arrays(cloud: Cloud) -> str:
    hashed = hashlib.sha256()
    for name, column in rows_of(cloud).items():
        hashed.update(f"{name}{column.shape}".encode())
        hashed.update(column.data)
    return hashed.hexdigest()[:32]
