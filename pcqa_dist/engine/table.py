"""The table at the root of a store: an array per column, as `xarray.open_zarr` expects them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import numpy as np
import zarr
from numpy.typing import NDArray
from zarr.codecs import Crc32cCodec, ZstdCodec

from pcqa_dist.engine.folders import (
    group_metadata,
    names_in,
    remove,
    write_metadata,
    writing,
    zarr_store,
)
from pcqa_dist.engine.rows import Row
from pcqa_dist.engine.shelf import checking
from pcqa_dist.errors import DamageError

_OURS = ("zarr.json", "_runs", "_maps", "_work", ".lock")


def write_root(
    path: str, attributes: dict[str, Any], members: dict[str, Any] | None = None
) -> None:
    """Describe the store, with the list of members that readers go by."""
    listing = {"kind": "inline", "must_understand": False, "metadata": members or {}}
    write_metadata(path, group_metadata(attributes) | {"consolidated_metadata": listing})


def write_table(path: str, attributes: dict[str, Any], rows: Sequence[Row]) -> None:
    """Replace the table, unless it already holds these rows, undamaged."""
    arrays = {_array_name(column): _as_array([row[column] for row in rows]) for column in rows[0]}
    if _holds(path, attributes, arrays):
        return
    write_root(path, attributes)  # no reader is to see the arrays while they are half changed
    for name in names_in(path):
        if name not in _OURS and name not in arrays and _is_column(f"{path}/{name}"):
            remove(f"{path}/{name}")
    members = {name: _write_column(f"{path}/{name}", values) for name, values in arrays.items()}
    write_root(path, attributes, members | _describe(path, "_runs") | _describe(path, "_maps"))


def _describe(root: str, name: str) -> dict[str, Any]:
    """The metadata of a node and of all below it. Unlike Zarr's own walk, this skips damage."""
    with suppress(DamageError), checking(name):
        node = zarr.open(zarr_store(f"{root}/{name}"), mode="r", zarr_format=3)
        if isinstance(node, zarr.Array):
            return {name: node.metadata.to_dict()}
        members = {name: group_metadata(dict(node.attrs))}
        for child in set(names_in(f"{root}/{name}")) - {"zarr.json"}:
            members |= _describe(root, f"{name}/{child}")
        return dict(sorted(members.items()))
    return {}


def _write_column(path: str, values: NDArray[Any]) -> dict[str, Any]:
    with writing(path):
        array = zarr.create_array(
            zarr_store(path),
            shape=values.shape,
            chunks=values.shape,
            dtype=str if values.dtype == object else values.dtype,
            fill_value=np.nan if values.dtype.kind == "f" else None,
            compressors=[ZstdCodec(level=1), Crc32cCodec()],
            chunk_key_encoding={"name": "default", "separator": "."},
            dimension_names=["stimulus"],
            attributes={"pcqa_column": 1},
            config={"write_empty_chunks": True},
            overwrite=True,
        )
        array[:] = values
    return array.metadata.to_dict()


def _is_column(path: str) -> bool:
    """Whatever else a user has put in the folder is left alone."""
    with suppress(DamageError), checking(path):
        return "pcqa_column" in zarr.open_array(zarr_store(path), mode="r").attrs
    return False


def _holds(path: str, attributes: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> bool:
    with suppress(DamageError), checking(path):
        group = zarr.open_consolidated(zarr_store(path), mode="r")
        stored = dict(group.arrays())
        return (
            dict(group.attrs) == attributes
            and stored.keys() == arrays.keys()
            and all(_equal(np.asarray(stored[name][:]), arrays[name]) for name in arrays)
        )
    return False


def _equal(stored: NDArray[Any], values: NDArray[Any]) -> bool:
    return np.array_equal(stored, values, equal_nan=values.dtype.kind == "f")


def _array_name(column: str) -> str:
    """A column's name, escaped as in a URL where it could not be a folder's."""
    name = "".join(c if c.isalnum() or c in " ()[]+,=" else quote(c, safe="") for c in column)
    return f"%{ord(name[0]):02X}{name[1:]}" if name[0] in "._" or name in _OURS else name


def _as_array(values: list[Any]) -> NDArray[Any]:
    kinds = {type(value) for value in values}
    if kinds == {bool} or (kinds == {int} and max(map(abs, values)) < 2**63):
        return np.array(values)
    if kinds <= {int, float, bool, type(None)}:
        return np.array(values, np.float64)
    return np.array(["" if value is None else str(value) for value in values], object)
