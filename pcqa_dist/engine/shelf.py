"""Shelves: Zarr arrays of which each element is one checksummed object.

Zarr writes an object whole or not at all, and one task owns each element. So tasks never collide,
a retry is harmless, and an element that is there is a finished piece of work.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import safetensors.numpy
import zarr
from numpy.typing import NDArray
from zarr.codecs import Crc32cCodec, ZstdCodec
from zarr.errors import ContainsArrayError

from pcqa_dist.engine.folders import names_in, remove, writing, zarr_store
from pcqa_dist.errors import DamageError

# For shelves whose elements are numbered sparsely. Only those that are written take room.
ENDLESS = 2**48


@dataclass(frozen=True)
class Shelf:
    """Holds JSON records as text, or tables of arrays in the safetensors format."""

    path: str
    _opened: list[zarr.Array] = field(default_factory=list, init=False, repr=False, compare=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Shelf, (self.path,)

    def create(self, length: int = ENDLESS, *, tables: bool = False) -> "Shelf":
        """Make the shelf, unless it is there already. A damaged one is begun anew."""
        if "zarr.json" in names_in(self.path):
            with suppress(DamageError), checking(self.path):
                if self._array.shape == (length,):
                    return self
            self._opened.clear()
            remove(self.path)
        with writing(self.path), suppress(ContainsArrayError):
            array = zarr.create_array(
                zarr_store(self.path),
                shape=(length,),
                chunks=(1,),
                dtype="variable_length_bytes" if tables else str,
                compressors=[Crc32cCodec()] if tables else [ZstdCodec(level=1), Crc32cCodec()],
                dimension_names=["record"],
                config={"write_empty_chunks": True},
            )
            self._opened.append(array)
        return self

    def filled(self) -> list[int]:
        return sorted(int(name) for name in names_in(f"{self.path}/c") if name.isdigit())

    def put(self, number: int, record: Any) -> None:
        self._write(number, json.dumps(record))

    def get(self, number: int) -> Any:
        """A record, or None if there is none."""
        with checking(self.path):
            return json.loads(self._read(number) or "null")

    def put_table(self, number: int, arrays: Mapping[str, NDArray[Any]]) -> None:
        contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        self._write(number, safetensors.numpy.save(contiguous))

    def get_table(self, number: int) -> dict[str, NDArray[Any]]:
        with checking(self.path):
            return dict(sorted(safetensors.numpy.load(self._read(number)).items()))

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

    @property
    def _array(self) -> zarr.Array:
        if not self._opened:
            array = zarr.open_array(zarr_store(self.path), zarr_format=3)
            self._opened.append(array.with_config({"write_empty_chunks": True}))
        return self._opened[0]

    def _read(self, number: int) -> Any:
        return self._array[number : number + 1][0]

    def _write(self, number: int, content: str | bytes) -> None:
        with writing(self.path):
            self._array[number : number + 1] = np.array([content], object)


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
