"""What every format's reader provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from pcqa_dist.io.columns import Columns
from pcqa_dist.io.formats.source import Source

# A range of rows or of bytes, as the reader likes.
Span = tuple[int, int]

# Small enough for the processor's cache, where picking columns out of rows is fastest.
BATCH_BYTES = 1 << 19


class Reader(ABC):
    """Knows a file's layout from its header, and yields its raw columns. Small and picklable."""

    source: Source
    count: int
    # False if the format records no count, which makes `count` an estimate.
    count_is_declared = True
    # The position of each role among the file's columns.
    roles: dict[str, int]
    # The type that the file claims for its colours.
    colour_type: np.dtype = np.dtype(np.uint8)
    # Whether a NaN coordinate marks an empty cell of a grid, rather than a fault.
    has_placeholders = False
    # Whether colours that are all zero stand for none.
    black_means_none = False

    def spans(self, points: int) -> list[Span | None]:
        """Ranges of about so many points that `read` takes. None stands for the whole file."""
        return [(start, min(start + points, self.count)) for start in range(0, self.count, points)]

    @abstractmethod
    def read(self, span: Span | None) -> Iterator[Columns]:
        """Yield the points of a range in small batches, each valid until the next."""


def read_records(
    file: BinaryIO, record: np.dtype, count: int, source: Source, step: int = 0
) -> Iterator[np.ndarray]:
    """Yield `count` records of a fixed size, in batches."""
    step = step or max(1, BATCH_BYTES // record.itemsize)
    for start in range(0, count, step):
        size = min(step, count - start) * record.itemsize
        data = file.read(size)
        if len(data) < size:
            raise source.damaged("it ends before the last point that its header declares")
        yield np.frombuffer(data, record)
