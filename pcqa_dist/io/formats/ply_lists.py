"""Binary PLY records that hold lists, and so have no fixed size."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from pcqa_dist.io.formats.ply_header import Element
from pcqa_dist.io.formats.reader import BATCH_BYTES
from pcqa_dist.io.formats.source import Source
from pcqa_dist.jit import kernel

MAX_RECORD_BYTES = 64 << 20


class ListWalker:
    """Reads a file on from where it stands, and keeps what it has read ahead."""

    def __init__(self, file: BinaryIO, source: Source) -> None:
        self._file, self._source, self._ahead = file, source, b""

    def read(self, size: int) -> bytes:
        """The next bytes."""
        data, self._ahead = self._ahead[:size], self._ahead[size:]
        return data + self._file.read(size - len(data))

    def scalars(self, element: Element) -> Iterator[np.ndarray]:
        """Yield the bytes of an element's records without their lists, in batches."""
        layout = np.array(
            [
                (p.type.itemsize, 0, 0)
                if p.length_type is None
                else (p.type.itemsize, p.length_type.itemsize, p.length_type.str[0] == ">")
                for p in element.properties
            ],
            np.int64,
        )
        left, size = element.count, BATCH_BYTES
        while left:
            data = self.read(size)
            kept = np.empty(len(data), np.uint8)
            records, used, filled = _drop_lists(np.frombuffer(data, np.uint8), layout, left, kept)
            self._ahead = data[used:] + self._ahead
            if records:
                left -= records
                yield kept[:filled]
            elif len(data) < size or size >= MAX_RECORD_BYTES:
                raise self._source.damaged(
                    f"its {element.name} records run past the end, so data is missing or a type "
                    "in the header is wrong"
                )
            else:
                size *= 2


@kernel
def _drop_lists(
    data: np.ndarray, layout: np.ndarray, wanted: int, kept: np.ndarray
) -> tuple[int, int, int]:
    """Copy the scalars of whole records. Return the records, and the bytes read and written.

    A row of `layout` is a property's item size, its length's size (0 if it is no list), and
    whether that length is big-endian.
    """
    records = used = filled = 0
    while records < wanted:
        at, to = used, filled
        for p in range(len(layout)):
            item_size, length_size = layout[p, 0], layout[p, 1]
            if at + (length_size or item_size) > len(data):
                return records, used, filled
            if length_size == 0:
                for i in range(item_size):
                    kept[to + i] = data[at + i]
                to += item_size
                at += item_size
                continue
            length = 0
            for i in range(length_size):
                length = length * 256 + data[at + (i if layout[p, 2] else length_size - 1 - i)]
                if length > len(data):
                    return records, used, filled
            at += length_size + length * item_size
        if at > len(data):
            break
        records, used, filled = records + 1, at, to
    return records, used, filled
