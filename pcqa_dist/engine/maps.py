"""Per-point values in a store, with their coordinates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import zarr
from numpy.typing import NDArray
from zarr.codecs import BloscCodec, Crc32cCodec

from pcqa_dist.engine.folders import make_group, writing, zarr_store

if TYPE_CHECKING:
    import xarray

_CODECS = [BloscCodec(cname="lz4", shuffle="shuffle"), Crc32cCodec()]


@dataclass(frozen=True)
class MapWriter:
    """A group with `xyz` (point, axis) and `values` (point, name), of which a task owns a chunk."""

    path: str
    names: Mapping[str, Sequence[str]]
    chunk_points: int

    def create(self, positions: int) -> "MapWriter":
        names = [name for own in self.names.values() for name in own]
        make_group(self.path, {"names": names})
        group = zarr.open_group(zarr_store(self.path), mode="r+")
        with writing(self.path):
            for array, dtype, across, width in (
                ("xyz", np.float64, "axis", 3),
                ("values", np.float32, "name", len(names)),
            ):
                group.require_array(
                    array,
                    shape=(positions, width),
                    chunks=(self.chunk_points, width),
                    dtype=dtype,
                    fill_value=np.nan,
                    compressors=_CODECS,
                    dimension_names=["point", across],
                )
        return self

    def select(self, columns: Mapping[str, Any]) -> NDArray[np.float32]:
        """The mapped ones of a slab's columns, with a row per position."""
        stacked = np.vstack([columns[name] for name in self.names], dtype=np.float32)
        return np.ascontiguousarray(stacked.T)  # now, while it is in cache

    def write(self, number: int, xyz: NDArray[np.float64], values: NDArray[np.float32]) -> None:
        start = number * self.chunk_points
        with writing(self.path):
            for name, rows in (("xyz", xyz), ("values", values)):
                array = zarr.open_array(zarr_store(f"{self.path}/{name}"), zarr_format=3)
                # Otherwise Zarr compares the whole chunk with its fill value.
                array = array.with_config({"write_empty_chunks": True})
                array[start : start + len(rows)] = rows


def open_map(paths: Sequence[str]) -> "xarray.Dataset":
    """The values of groups over the same points, with x, y, z, as lazy arrays."""
    import dask.array
    import xarray

    groups = [zarr.open_group(zarr_store(path), mode="r") for path in paths]
    xyz = dask.array.from_zarr(groups[0]["xyz"])
    variables: dict[str, Any] = {}
    for group in groups:
        names: Any = group.attrs["names"]
        values = dask.array.from_zarr(group["values"]).rechunk({0: xyz.chunks[0]})
        variables |= {name: ("point", values[:, column]) for column, name in enumerate(names)}
    coordinates = {axis: ("point", xyz[:, column]) for column, axis in enumerate("xyz")}
    return xarray.Dataset(variables, coordinates)
