"""PCD files of the Point Cloud Library. pypcd4 parses the header and unpacks LZF."""

import io
import re
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
import pypcd4

from pcqa_dist.errors import InputError
from pcqa_dist.io.columns import RGB, Columns, roles_by_name
from pcqa_dist.io.formats.lines import Dialect, LineReader
from pcqa_dist.io.formats.reader import BATCH_BYTES, Reader, Span, read_records
from pcqa_dist.io.formats.source import MAX_HEADER_BYTES, Source

_DATA = re.compile(rb"^DATA[ \t]+\w+[ \t]*\r?\n", re.MULTILINE)
_MAX_COLUMNS = 10_000
# The most that LZF can shrink anything.
_LZF_RATIO = 88


def open_pcd(source: Source) -> Reader:
    """Read the header, and return the reader for the body."""
    head = source.head(MAX_HEADER_BYTES)
    if not (end := _DATA.search(head)):
        raise source.damaged("its header has no DATA line")
    lines = [line.strip() for line in head[: end.end()].decode("utf-8-sig", "replace").split("\n")]
    try:
        # pypcd4 knows only version 0.7, from which older ones differ by lacking lines.
        ones = [" 1" * (len(line.split()) - 1) for line in lines if line.startswith("FIELDS")]
        lines = [f"COUNT{''.join(ones)}", *(line for line in lines if line[:7] != "VERSION")]
        header = pypcd4.MetaData.parse_header(lines)
        if sum(header.count) > _MAX_COLUMNS:
            raise ValueError
        record = header.build_dtype()
    except (ValueError, LookupError):
        raise source.damaged("its FIELDS, SIZE, TYPE, COUNT or POINTS line is invalid") from None
    if not header.points:
        raise InputError(f"{source.name} has no points: it declares 0. Export it again.")
    return Pcd(source, header, record, end.end())


class Pcd(Reader):
    """Any of the three bodies, with packed colours taken apart."""

    has_placeholders = True
    # Points of a type with colour are black until something colours them.
    black_means_none = True

    def __init__(self, source: Source, header: Any, record: np.dtype, start: int) -> None:
        self.source, self.record, self.start, self.count = source, record, start, header.points
        names = list(record.names or ())
        self.stored_roles = roles_by_name(names, source.name)
        self.roles = dict(self.stored_roles)
        packed = [at for at, name in enumerate(names) if name in ("rgb", "rgba")]
        if "red" in self.roles:
            self.colour_type = np.result_type(*(record[self.roles[role]] for role in RGB))
        elif packed and record[packed[0]].itemsize == 4:
            self.stored_roles["packed"] = packed[0]
            self.roles.update(dict.fromkeys(RGB, packed[0]))
        self.lines: LineReader | None = None
        self.compressed_header = b""
        if header.data == pypcd4.Encoding.ASCII:
            self._prepare_text()
        elif header.data != pypcd4.Encoding.BINARY:
            self.compressed_header = header.compose_header().encode()
            self._check_compressed_sizes()
        elif start + self.count * record.itemsize > source.size:
            raise source.damaged(f"it is too small for the {self.count:,} points declared")

    def spans(self, points: int) -> list[Span | None]:
        if self.compressed_header:
            return [None]
        return self.lines.spans(points) if self.lines else super().spans(points)

    def read(self, span: Span | None) -> Iterator[Columns]:
        for columns in self.lines.read(span) if self.lines else self._read_binary(span):
            if "packed" in columns:
                bits = self._bits(columns.pop("packed"), np.isnan(columns["x"]))
                for role, shift in zip(RGB, (16, 8, 0), strict=True):
                    columns[role] = (bits >> shift).astype(np.uint8)
            yield columns

    def _prepare_text(self) -> None:
        is_list = [False] * len(self.record.names or ())
        self.lines = LineReader(self.source, self.start, self.stored_roles, is_list, Dialect())
        self.lines.count = self.count
        self.lines.check_room()
        if (at := self.stored_roles.get("packed")) is not None:
            _, text = next(self.lines.batches(self.start, self.source.size), (0, b""))
            cells = [row[at] for row in map(bytes.split, text.splitlines()) if len(row) > at]
            # Some versions of PCL declare a float, yet write its bits as an integer.
            self.packed_as_float = self.record[at].kind == "f" and not b"".join(cells).isdigit()

    def _bits(self, packed: np.ndarray, empty: np.ndarray) -> np.ndarray:
        if not self.lines:
            return packed.view("<u4")
        if not np.isfinite(packed[~empty]).all():
            raise InputError(
                f"{self.source.name}: some packed colours were written as NaN, and are lost. "
                "Export the cloud as binary PCD."
            )
        with np.errstate(all="ignore"):
            if self.packed_as_float:
                return packed.astype(np.float32).view(np.uint32)
            return packed.astype(np.int64)

    def _read_binary(self, span: Span | None) -> Iterator[Columns]:
        names = self.record.names or ()
        for records in self._unpack() if self.compressed_header else self._records(span):
            yield {role: records[names[at]] for role, at in self.stored_roles.items()}

    def _records(self, span: Span | None) -> Iterator[np.ndarray]:
        start, stop = span or (0, self.count)
        with self.source.open(self.start + start * self.record.itemsize) as file:
            yield from read_records(file, self.record, stop - start, self.source)
            # PCL pads files with zeros.
            while stop == self.count and (tail := file.read(BATCH_BYTES)):
                if tail.strip(b"\0\r\n"):
                    raise self.source.overlong(self.count)

    def _check_compressed_sizes(self) -> None:
        with self.source.open(self.start) as file:
            packed, unpacked = struct.unpack("<II", file.read(8).ljust(8, b"\0"))
        if self.start + 8 + packed > self.source.size or unpacked > packed * _LZF_RATIO:
            raise self.source.damaged("it ends inside its compressed points")
        if unpacked != self.count * self.record.itemsize:
            raise self.source.damaged(f"its data is not that of {self.count:,} points")

    def _unpack(self) -> Iterator[np.ndarray]:
        whole = io.BytesIO(self.compressed_header)
        whole.seek(0, io.SEEK_END)
        with self.source.open(self.start) as file:
            whole.writelines(iter(lambda: file.read(BATCH_BYTES), b""))
        whole.seek(0)
        try:
            records = pypcd4.PointCloud.from_fileobj(whole).pc_data  # type: ignore[arg-type]
        except (ValueError, TypeError, RuntimeError):
            raise self.source.damaged("its compressed points cannot be unpacked") from None
        records, step = records.view(self.record), max(1, BATCH_BYTES // self.record.itemsize)
        for start in range(0, self.count, step):
            yield records[start : start + step]
