"""Shelves: Zarr arrays of which each element is one checksummed object.

Zarr writes an object whole or not at all, and one task owns each element. So tasks never collide,
a retry is harmless, and an element that is there is a finished piece of work.
"""

import functools
import json
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors.numpy
import zarr
from numcodecs import CRC32C, VLenBytes, VLenUTF8, Zstd
from numcodecs.abc import Codec
from numpy.typing import NDArray
from zarr.codecs import Crc32cCodec, ZstdCodec

from pcqa_dist.engine.folders import names_in, read_object, write_metadata, write_object
from pcqa_dist.errors import DamageError

# For shelves whose elements are numbered sparsely. Only those that are written take room.
ENDLESS = 2**48


# Zarr's own route to an element passes through three threads, which costs more than reading a
# block. So the codecs that `create` declares are applied here directly.
_RECORD_CODECS = (VLenUTF8(), Zstd(level=1), CRC32C(location="end"))
_TABLE_CODECS = (VLenBytes(), CRC32C(location="end"))


@functools.cache
def _metadata(tables: bool) -> dict[str, Any]:
    # Zarr warns that its specification has yet to adopt the bytes type, which users cannot act on.
    # `catch_warnings` would be unsafe among threads.
    warnings.filterwarnings("ignore", message="The data type .*Bytes")
    return zarr.create_array(
        {},
        shape=(1,),
        chunks=(1,),
        dtype="variable_length_bytes" if tables else str,
        compressors=[Crc32cCodec()] if tables else [ZstdCodec(level=1), Crc32cCodec()],
        dimension_names=["record"],
    ).metadata.to_dict()


@dataclass(frozen=True)
class Shelf:
    """Holds JSON records as text, or tables of arrays in the safetensors format.

    The array's metadata has no checksum, so it is written for other readers but never relied on.
    """

    path: str

    def create(self, length: int = ENDLESS, *, tables: bool = False) -> "Shelf":
        """Describe the shelf. Whatever is on it already stays."""
        write_metadata(self.path, _metadata(tables) | {"shape": [length]})
        return self

    def filled(self) -> list[int]:
        return sorted(int(name) for name in names_in(f"{self.path}/c") if name.isdigit())

    def put(self, number: int, record: Any) -> None:
        self._write(number, json.dumps(record), _RECORD_CODECS)

    def get(self, number: int) -> Any:
        """A record, or None if there is none."""
        with checking(self.path):
            return json.loads(self._read(number, _RECORD_CODECS) or "null")

    def put_table(self, number: int, arrays: Mapping[str, NDArray[Any]]) -> None:
        contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        self._write(number, safetensors.numpy.save(contiguous), _TABLE_CODECS)

    def get_table(self, number: int) -> dict[str, NDArray[Any]]:
        with checking(self.path):
            table = safetensors.numpy.load(self._read(number, _TABLE_CODECS))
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

    def _read(self, number: int, codecs: Sequence[Codec]) -> Any:
        content: Any = read_object(f"{self.path}/c/{number}")
        if content is None:
            return None
        for codec in reversed(codecs):
            content = codec.decode(content)
        return content[0]

    def _write(self, number: int, element: str | bytes, codecs: Sequence[Codec]) -> None:
        content = np.array([element], object)
        for codec in codecs:
            content = codec.encode(content)
        write_object(f"{self.path}/c/{number}", content)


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
