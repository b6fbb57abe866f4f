"""NumPy's NPY and NPZ files, streamed. Pickled arrays are refused."""

import math
import warnings
from collections.abc import Iterator
from pathlib import PurePosixPath

import numpy as np

from pcqa_dist.errors import InputError
from pcqa_dist.io.columns import (
    NORMAL,
    RGB,
    XYZ,
    Columns,
    plain_name,
    roles_by_name,
    roles_by_position,
)
from pcqa_dist.io.formats.reader import BATCH_BYTES, Reader, Span, read_records
from pcqa_dist.io.formats.source import Source

_SAMPLE_ROWS = 4096
# What the (n, 3) arrays of an NPZ file may be called.
_ARRAY_NAMES = {
    **dict.fromkeys(["xyz", "points", "coords", "coord", "coordinates", "positions"], XYZ),
    **dict.fromkeys(["pos", "vertices"], XYZ),
    **dict.fromkeys(["rgb", "rgba", "colors", "colours", "color", "colour"], RGB),
    **dict.fromkeys(["normals", "normal"], NORMAL),
}


class _Array:
    """One stored array, seen as rows of columns."""

    def __init__(self, source: Source) -> None:
        self.source = source
        with source.open() as file, warnings.catch_warnings(action="ignore"):
            try:
                old = np.lib.format.read_magic(file) == (1, 0)
                parse = getattr(np.lib.format, f"read_array_header_{1 if old else 2}_0")
                self.shape, self.by_column, self.type = parse(file)
            except Exception:  # The header is Python text, and can fail to parse in many ways.
                raise source.damaged("its array header cannot be read") from None
            self.offset = file.tell()
        if self.type.hasobject:
            raise InputError(
                f"{source.name} holds pickled objects, which are never loaded. Save plain numbers."
            )
        self.rows, self.width = (self.shape or (1,))[0], math.prod(self.shape[1:])
        end = self.offset + self.rows * self.width * self.type.itemsize
        if min(self.shape, default=0) < 0 or end > source.size:
            raise source.damaged(f"it is too small for an array of the shape {self.shape}")
        if end < source.size and source.packing != "gzip":
            raise source.damaged(f"it is too large for an array of the shape {self.shape}")
        self.row_bytes = self.width * self.type.itemsize

    def column_types(self) -> list[np.dtype]:
        """The type of each column."""
        return [self.type[name] for name in self.type.names or ()] or [self.type] * self.width

    def batches(self, span: Span, step: int) -> Iterator[list[np.ndarray]]:
        """Yield all columns of a range of rows, `step` rows at a time."""
        if self.by_column and self.width > 1:
            runs = [self._run(at * self.rows, self.type, span, step) for at in range(self.width)]
            yield from map(list, zip(*runs, strict=True))
        elif names := self.type.names:
            for records in self._run(0, self.type, span, step):
                yield [records[name] for name in names]
        else:
            for rows in self._run(0, np.dtype((self.type, (self.width,))), span, step):
                yield list(rows.T)

    def _run(self, first: int, record: np.dtype, span: Span, step: int) -> Iterator[np.ndarray]:
        with self.source.open(self.offset + (first + span[0]) * record.itemsize) as file:
            yield from read_records(file, record, span[1] - span[0], self.source, step)
            self.source.finish(file)


class Npy(Reader):
    """The columns of one array, or of the arrays in an NPZ file side by side."""

    MAX_COLUMNS = 1000

    def __init__(self, source: Source, *, zipped: bool) -> None:
        self.source = source
        members = [source.inside(member) for member in source.members()] if zipped else [source]
        if len(members) == 1:
            self._take_table(_Array(members[0]))
        else:
            self._take_named(members)
        types = [stored for array in self.arrays for stored in array.column_types()]
        for role, at in self.roles.items():
            self._check_numeric(types[at], role)
        if "red" in self.roles:
            self.colour_type = np.result_type(*(types[self.roles[role]] for role in RGB))

    def read(self, span: Span | None) -> Iterator[Columns]:
        step = max(1, BATCH_BYTES // sum(array.row_bytes for array in self.arrays))
        streams = [array.batches(span or (0, self.count), step) for array in self.arrays]
        for batches in zip(*streams, strict=True):
            columns = [column for batch in batches for column in batch]
            yield {role: columns[at] for role, at in self.roles.items()}

    def _take_table(self, array: _Array) -> None:
        name, self.arrays, self.count = self.source.name, [array], array.rows
        if len(array.shape) != (1 if array.type.names else 2) or array.width > self.MAX_COLUMNS:
            raise InputError(
                f"{name} holds an array of the shape {array.shape}. Save one row per point: "
                "x y z, then red green blue."
            )
        if not array.rows * array.width:
            raise InputError(f"{name} has no points. Export it again.")
        if array.type.names:
            self.roles = roles_by_name(array.type.names, name)
        else:
            self._check_numeric(array.type, "the array")
            sample = next(array.batches((0, min(array.rows, _SAMPLE_ROWS)), _SAMPLE_ROWS))
            self.roles = roles_by_position(np.stack(sample, axis=1), name)

    def _take_named(self, members: list[Source]) -> None:
        self.arrays = []
        labels: list[str] = []
        keys = [PurePosixPath(member.member).stem for member in members]
        single = {*XYZ, *RGB, *NORMAL, "r", "g", "b", "reflectance"}
        for key, member in zip(map(plain_name, keys), members, strict=True):
            if key not in _ARRAY_NAMES and key not in single:
                continue
            array, group = _Array(member), _ARRAY_NAMES.get(key, (key,))
            self.count = self.arrays[0].rows if self.arrays else array.rows
            widths = (3, 4) if group is RGB else (len(group),)
            if array.rows != self.count or array.width not in widths or len(array.shape) > 2:
                raise InputError(
                    f"{self.source.name}: {key} has the shape {array.shape}, not "
                    f"({self.count}, {len(group)}). Save one row per point."
                )
            self._check_numeric(array.type, key)
            self.arrays.append(array)
            labels += [*group, "alpha"][: array.width]
        if "x" not in labels:
            raise InputError(
                f"{self.source.name} has no array called xyz or points (found: {keys[:12]}). "
                "Save it with numpy.savez(path, xyz=..., rgb=...)."
            )
        self.roles = roles_by_name(labels, self.source.name)

    def _check_numeric(self, stored: np.dtype, what: str) -> None:
        if stored.kind not in "iuf":
            raise InputError(f"{self.source.name}: {what} must be real numbers, not {stored}.")
