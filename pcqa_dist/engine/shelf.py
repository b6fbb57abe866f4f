"""Shelves: Zarr arrays of which each element is one checksummed object.

Zarr writes an object whole or not at all, and one task owns each element. So tasks never collide,
a retry is harmless, and an element that is there is a finished piece of work.
"""

import functools
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors.numpy
import zarr
from numpy.typing import NDArray
from zarr.codecs import Crc32cCodec, ZstdCodec
from zarr.storage import StorePath

from pcqa_dist.engine.folders import names_in, silence_notices, write_metadata, writing, zarr_store
from pcqa_dist.errors import DamageError

# For shelves whose elements are numbered sparsely. Only those that are written take room.
ENDLESS = 2**48


@functools.cache
def _layout(tables: bool) -> Any:
    """The metadata of an endless shelf."""
    silence_notices()
    return zarr.create_array(
        {},
        shape=(ENDLESS,),
        chunks=(1,),
        dtype="variable_length_bytes" if tables else str,
        compressors=[Crc32cCodec()] if tables else [ZstdCodec(level=1), Crc32cCodec()],
        dimension_names=["record"],
    ).metadata


@dataclass(frozen=True)
class Shelf:
    """Holds JSON records as text, or tables of arrays in the safetensors format.

    The array's metadata has no checksum, so it is written for other readers but never relied on.
    """

    path: str

    def create(self, length: int = ENDLESS, *, tables: bool = False) -> "Shelf":
        """Describe the shelf. Whatever is on it already stays."""
        with writing(self.path):
            write_metadata(self.path, _layout(tables).to_dict() | {"shape": [length]})
        return self

    def filled(self) -> list[int]:
        return sorted(int(name) for name in names_in(f"{self.path}/c") if name.isdigit())

    def put(self, number: int, record: Any) -> None:
        self._write(number, json.dumps(record))

    def get(self, number: int) -> Any:
        """A record, or None if there is none."""
        with checking(self.path):
            return json.loads(self._read(number, tables=False) or "null")

    def put_table(self, number: int, arrays: Mapping[str, NDArray[Any]]) -> None:
        contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        self._write(number, safetensors.numpy.save(contiguous))

    def get_table(self, number: int) -> dict[str, NDArray[Any]]:
        with checking(self.path):
            table = safetensors.numpy.load(self._read(number, tables=True))
        return dict(sorted(table.items()))

    def recall(self, number: int) -> Any:
        """As `get`, for work that can be done again: damage counts as absence."""
        with suppress(DamageError):
            return self.get(number)
        return None

    def once(self, number: int, function: Callable[..., Any], *args: Any) -> Any:
        """The record that `function(*args)` gives, unless an earlier run has left it here."""
        record = self.recall(number)
        if record is None:
            record = function(*args)
            self.put(number, record)
        return record

    def _array(self, tables: bool) -> zarr.Array:
        place = StorePath(zarr_store(self.path))
        return zarr.Array(zarr.AsyncArray(_layout(tables), place, {"write_empty_chunks": True}))

    def _read(self, number: int, *, tables: bool) -> Any:
        return self._array(tables)[number : number + 1][0]

    def _write(self, number: int, content: str | bytes) -> None:
        with writing(self.path):
            array = self._array(tables=isinstance(content, bytes))
            array[number : number + 1] = np.array([content], object)


@contextmanager
def checking(path: str) -> Iterator[None]:
    """Report a failure to read what we stored. Each codec and parser has errors of its own."""
    try:
        yield
    except (MemoryError, PermissionError, ConnectionError, TimeoutError):
        raise
    except Exception as error:
        raise DamageError(
            f"{path}: is damaged or incomplete ({type(error).__name__}); "
            "run the command that wrote it again to mend it."
        ) from error
