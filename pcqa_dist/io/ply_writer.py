"""Writing clouds as PLY, without loss."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from pcqa_dist.errors import InputError
from pcqa_dist.io.atomic import replacing
from pcqa_dist.io.cloud import Cloud
from pcqa_dist.io.columns import NORMAL, REFLECTANCE, RGB, XYZ, Columns, plain_name
from pcqa_dist.io.formats.ply_header import PLY_TYPES
from pcqa_dist.io.paths import PathLike

_TYPE_NAMES = {np.dtype("<" + code): name for name, code in PLY_TYPES.items()}
_BATCH_POINTS = 1 << 16

Fields = Mapping[str, ArrayLike]
Block = Cloud | tuple[Cloud, Fields]


def write_ply(
    path: PathLike,
    cloud: Cloud | Iterable[Block],
    *,
    text: bool = False,
    fields: Fields | None = None,
    count: int | None = None,
) -> None:
    """Write a cloud so that it reads back unchanged. The file appears whole or not at all.

    Parameters
    ----------
    path : str or path
        A local file or an fsspec URL.
    cloud : Cloud or iterable of Cloud
        The points, or blocks of them with the same attributes, which are written as they come.
        A block may be a pair of a Cloud and the `fields` of its own points.
    text : bool
        Write ASCII instead of little-endian binary. Binary coordinates are float32 if that
        holds all of them exactly, and otherwise float64.
    fields : mapping of str to array_like (n,), optional
        Further properties of a whole Cloud, with one number for each point.
    count : int, optional
        The number of points in all blocks together. Required with blocks.
    """
    name = os.fspath(path)
    if isinstance(cloud, Cloud):
        cloud, count = [(cloud, fields or {})], len(cloud)
    elif fields:
        raise InputError(f"{name}: give each block its own fields, as a pair (cloud, fields).")
    if count is None:
        raise InputError(f"{name}: writing blocks needs count, the number of points in all.")
    with replacing(name) as draft, draft.open("x+b") as file:
        _write(file, _batches(cloud, count, name), count, text)


def _field(key: str, values: ArrayLike, count: int, name: str) -> np.ndarray:
    array = np.asarray(values)
    if not re.fullmatch(r"[!-~]+", key) or plain_name(key) in (*XYZ, *RGB, *NORMAL, *REFLECTANCE):
        raise InputError(f"{name}: {key!r} cannot name a field. Use a new word without spaces.")
    if array.shape != (count,) or array.dtype.kind not in "biuf":
        raise InputError(
            f"{name}: the field {key} must have one number for each of {count} points."
        )
    stored = array.dtype.newbyteorder("<")
    return array.astype(stored if stored in _TYPE_NAMES else "<f8", copy=False)


def _batches(blocks: Iterable[Block], count: int, name: str) -> Iterator[Columns]:
    """Small runs of points as named columns, checked against the count and each other."""
    done, first = 0, None
    for given in blocks:
        block, own = (given, {}) if isinstance(given, Cloud) else given
        columns: Columns = {}
        attributes = {XYZ: block.xyz, NORMAL: block.normals, RGB: block.rgb}
        for group, array in attributes.items():
            if array is not None:
                columns.update(zip(group, array.T, strict=True))
        if block.reflectance is not None:
            columns["reflectance"] = block.reflectance
        columns |= {key: _field(key, values, len(block), name) for key, values in own.items()}
        types = [(key, values.dtype) for key, values in columns.items()]
        first = first or types
        if types != first:
            raise InputError(
                f"{name}: the blocks differ in their attributes, or in their fields' names or "
                "types. Give all the same."
            )
        done += len(block)
        if done > count:
            break
        for start in range(0, len(block), _BATCH_POINTS):
            yield {key: values[start : start + _BATCH_POINTS] for key, values in columns.items()}
    if done != count or not count:
        raise InputError(f"{name}: count is {count}, but the blocks held {done} points.")


def _write(file: BinaryIO, batches: Iterator[Columns], count: int, text: bool) -> None:
    first = next(batches)
    wide = np.dtype([(key, values.dtype.newbyteorder("<")) for key, values in first.items()])
    narrow = np.dtype([(key, "<f4" if key in XYZ else wide[key]) for key in first])
    record = narrow if _fits_float32(first) else wide
    file.write(_header(record, count, text, narrow=record is narrow))
    body, done = file.tell(), 0
    for columns in itertools.chain([first], batches):
        if record is narrow and not _fits_float32(columns):
            record = wide
            if not text:
                _widen(file, body, done, narrow, wide)
            file.seek(0)
            file.write(_header(wide, count, text, narrow=False))
            file.seek(0, os.SEEK_END)
        file.write(_lines(columns) if text else _records(columns, record))
        done += len(columns["x"])


def _fits_float32(columns: Columns) -> bool:
    with np.errstate(over="ignore"):
        return all((columns[axis].astype(np.float32) == columns[axis]).all() for axis in XYZ)


def _header(record: np.dtype, count: int, text: bool, *, narrow: bool) -> bytes:
    lines = [
        "ply",
        f"format {'ascii' if text else 'binary_little_endian'} 1.0",
        # Three letters here make up for those that "float" lacks of "double", so that the one
        # header can take the other's place.
        f"comment {'by ' if narrow else ''}pcqa_dist",
        f"element vertex {count}",
        *(f"property {_TYPE_NAMES[record[key]]} {key}" for key in record.names or ()),
        "end_header\n",
    ]
    return "\n".join(lines).encode()


def _widen(file: BinaryIO, body: int, count: int, narrow: np.dtype, wide: np.dtype) -> None:
    """Rewrite the records so far with float64 coordinates, last first so that none is lost."""
    for start in reversed(range(0, count, _BATCH_POINTS)):
        file.seek(body + start * narrow.itemsize)
        data = file.read(min(_BATCH_POINTS, count - start) * narrow.itemsize)
        file.seek(body + start * wide.itemsize)
        file.write(np.frombuffer(data, narrow).astype(wide).tobytes())


def _records(columns: Columns, record: np.dtype) -> bytes:
    records = np.empty(len(columns["x"]), record)
    for key, values in columns.items():
        records[key] = values
    return records.tobytes()


def _lines(columns: Columns) -> bytes:
    cells = []
    for values in columns.values():
        whole = ((np.abs(values) < 2.0**53) & (values == np.rint(values))).all()
        cells.append(map(repr, (values.astype(np.int64) if whole else values).tolist()))
    return ("\n".join(map(" ".join, zip(*cells, strict=True))) + "\n").encode()
