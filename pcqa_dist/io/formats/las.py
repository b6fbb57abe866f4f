"""LAS and LAZ files, through laspy."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import laspy
import lazrs
import numpy as np

from pcqa_dist.errors import InputError
from pcqa_dist.io.columns import XYZ, Columns, roles_by_name
from pcqa_dist.io.formats.reader import BATCH_BYTES, Reader, Span
from pcqa_dist.io.formats.source import Source

# From byte 94: the header's size, where the points start, and the number of extra records.
_LAYOUT = struct.Struct("<94xHII")
_LEAST_RECORD_BYTES = 54
# LAZ packs a point into a few bytes, and a constant one into a tenth of a bit.
MAX_POINTS_PER_BYTE = 100
# LAZ stores these point formats as so many layers, and one more for each extra byte.
_LAYERS = {6: 9, 7: 10, 8: 11, 9: 10, 10: 12}


class Las(Reader):
    """Coordinates have the file's scale and offset applied."""

    colour_type = np.dtype(np.uint16)
    # Most point formats have colour fields, whether or not the scanner had a camera.
    black_means_none = True

    def __init__(self, source: Source) -> None:
        self.source = source
        self._check_layout()
        with self._open() as las:
            header = las.header
        self.count = header.point_count
        self.names = [
            name.lower() if name in ("X", "Y", "Z") else name
            for name in header.point_format.dimension_names
        ]
        self.roles = roles_by_name(self.names, source.name)
        if header.are_points_compressed:
            self._check_chunk_table(header)
        else:
            self._check_size(header)

    def read(self, span: Span | None) -> Iterator[Columns]:
        start, stop = span or (0, self.count)
        with self._open(to_the_end=True) as las:
            if las.header.are_points_compressed:
                self._check_chunks(las.header, start, stop)
            if start:
                las.seek(start)
            step = max(1, BATCH_BYTES // las.header.point_format.size)
            for at in range(start, stop, step):
                points = las.read_points(min(step, stop - at))
                if len(points) < min(step, stop - at):
                    raise self.source.damaged("it ends before the last point that it declares")
                with np.errstate(all="ignore"):
                    columns = {
                        role: np.asarray(points[self.names[position]]).reshape(len(points))
                        for role, position in self.roles.items()
                    }
                    if las.header.are_points_compressed:
                        self._check_box(columns, las.header)
                yield columns

    @contextmanager
    def _open(self, *, to_the_end: bool = False) -> Iterator[Any]:
        with self.source.open() as file:
            try:
                # The serial backend: the caller decides how many cores work.
                backend = laspy.LazBackend.Lazrs
                yield laspy.open(file, closefd=False, laz_backend=backend, read_evlrs=False)
                if to_the_end:
                    self.source.finish(file)
            except (InputError, KeyboardInterrupt, SystemExit, GeneratorExit):
                raise
            except BaseException as error:  # A panic in lazrs is no Exception.
                raise self.source.damaged(f"laspy cannot read it ({error})") from None

    def _check_box(self, columns: Columns, header: Any) -> None:
        """LAZ has no checksum, but damage sends the points after it far astray."""
        margin = (header.maxs - header.mins).max()
        for axis, low, high in zip(XYZ, header.mins - margin, header.maxs + margin, strict=True):
            # Some writers leave the box empty.
            if margin > 0 and not low <= columns[axis].min() <= columns[axis].max() <= high:
                raise self.source.damaged("it has points far outside the box in its header")

    def _check_layout(self) -> None:
        """laspy trusts these numbers, and would spend minutes and gigabytes on false ones."""
        head = self.source.head(_LAYOUT.size)
        if len(head) == _LAYOUT.size:
            size, points_start, records = _LAYOUT.unpack(head)
            if size + records * _LEAST_RECORD_BYTES <= points_start <= self.source.size:
                return
        raise self.source.damaged("its header does not fit the file")

    def _check_size(self, header: Any) -> None:
        size = header.point_format.size
        spare = self.source.size - header.offset_to_point_data - self.count * size
        if spare < 0:
            raise self.source.damaged(
                f"its header declares {self.count:,} points, which need {-spare:,} more bytes"
            )
        has_tail = header.number_of_evlrs or header.start_of_waveform_data_packet_record
        if spare >= size and not has_tail and self.source.packing != "gzip":
            raise InputError(
                f"{self.source.name} holds {self.count + spare // size:,} points, but its header "
                f"declares {self.count:,}. Repair the header, or export the file again."
            )

    def _check_chunk_table(self, header: Any) -> None:
        """lazrs reserves what this table asks for, and aborts the process if that fails."""
        if self.count > MAX_POINTS_PER_BYTE * self.source.size:
            raise self.source.damaged(f"it is too small for the {self.count:,} points declared")
        with self.source.open(header.offset_to_point_data) as file:
            table = int.from_bytes(file.read(8), "little", signed=True)
            if table == -1:
                # A writer that could not seek has put the table's place last.
                file.seek(-8, 2)
                table = int.from_bytes(file.read(8), "little", signed=True)
            if header.offset_to_point_data < table <= self.source.size - 8:
                file.seek(table + 4)
                if int.from_bytes(file.read(4), "little") <= min(self.count + 1, table):
                    return
        raise self.source.damaged("the table of chunks that ends a LAZ file is missing")

    def _check_chunks(self, header: Any, start: int, stop: int) -> None:
        """Compare the sizes in the chunks to be read with the table: lazrs reserves them too."""
        form = header.point_format
        described = lazrs.LazVlr(header.vlrs.get("LasZipVlr")[0].record_data)
        if described.item_size() != form.size:
            raise self.source.damaged("its header gives two sizes for a point")
        with self.source.open(header.offset_to_point_data) as file:
            chunks = lazrs.read_chunk_table(file, described)
            offset, first = header.offset_to_point_data + 8, 0
            for points, size in chunks:
                whole = offset + size <= self.source.size
                if whole and form.id in _LAYERS and max(first, start) < min(first + points, stop):
                    # A chunk opens with one raw point, a count, and the size of each layer.
                    table = 4 * (_LAYERS[form.id] + form.num_extra_bytes)
                    file.seek(offset + form.size + 4)
                    layers = int(np.frombuffer(file.read(table), "<u4").sum())
                    whole = form.size + 4 + table + layers == size
                if not whole:
                    raise self.source.damaged("a chunk's size is not the one in the table")
                offset, first = offset + size, first + points
        if first < stop:
            raise self.source.damaged("its table of chunks does not cover all the points")
