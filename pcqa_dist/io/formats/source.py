"""The bytes of a cloud file, unpacked on the fly if it is a gzip or a zip."""

import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any, BinaryIO, Literal

from pcqa_dist.errors import InputError
from pcqa_dist.io.names import PLAIN_SUFFIXES
from pcqa_dist.io.paths import is_url, local_path, open_binary

MAX_HEADER_BYTES = 1 << 20
# Real clouds shrink about tenfold. Whatever its ratio, a file may unpack to the minimum.
MAX_EXPANSION = 200
MIN_UNPACKED_LIMIT = 256 << 20

_UNPACKING_ERRORS = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, gzip.BadGzipFile)


@dataclass(frozen=True)
class Source:
    """Where a cloud's bytes come from. It holds no open file, so it can be sent to workers."""

    name: str
    # Absolute, since workers may have another working directory.
    location: str
    suffix: str
    # The unpacked size. A gzip does not record it reliably, so there it is past the limit.
    size: int
    unpacked_limit: int
    packing: Literal["gzip", "zip"] | None = None
    member: str = ""

    @classmethod
    def of(cls, name: str) -> "Source":
        """Look at a file, and into it if it is packed."""
        with open_binary(name) as file:
            try:
                size = file.seek(0, os.SEEK_END)
                file.seek(0)
            except (OSError, ValueError):
                raise InputError(f"{name} is a pipe or a stream. Save it as a file.") from None
            magic = file.read(4)
        location = name if is_url(name) else str(local_path(name))
        path = PurePosixPath(name.lower().partition("?")[0] if is_url(name) else name.lower())
        limit = max(MIN_UNPACKED_LIMIT, MAX_EXPANSION * size)
        source = cls(name, location, path.suffix, size, limit)
        if magic.startswith(b"\x1f\x8b"):
            inner = PurePosixPath(path.stem).suffix if path.suffix == ".gz" else path.suffix
            return replace(source, suffix=inner, size=limit + 1, packing="gzip")
        if magic in (b"PK\x03\x04", b"PK\x05\x06") and path.suffix != ".npz":
            return source.inside(source._only_cloud())
        return source

    def members(self) -> list[zipfile.ZipInfo]:
        """The files in a zip, without the hidden ones that macOS adds."""
        with self.open() as file, self._archive(file) as archive:
            entries = archive.infolist()
        return [e for e in entries if not PurePosixPath(e.filename).name.startswith(".")]

    def inside(self, member: zipfile.ZipInfo) -> "Source":
        """The source of one file in a zip."""
        self.check_unpacked_size(member.file_size)
        suffix = PurePosixPath(member.filename).suffix.lower()
        size = member.file_size
        return replace(self, suffix=suffix, size=size, packing="zip", member=member.filename)

    @contextmanager
    def open(self, offset: int = 0) -> Iterator[BinaryIO]:
        """Open the unpacked bytes at an offset. Failures to read become `InputError`."""
        try:
            with ExitStack() as stack:
                file: Any = stack.enter_context(open_binary(self.location))
                if self.packing == "gzip":
                    file = stack.enter_context(_LimitedGzip(file, self))
                elif self.packing == "zip":
                    file = stack.enter_context(self._unzip(file))
                file.seek(offset)
                yield file
        except _UNPACKING_ERRORS as error:
            raise self.damaged(f"it cannot be unpacked ({error})") from None
        except OSError as error:
            raise InputError(f"{self.name} cannot be read: {error}. Check the file.") from None

    def head(self, size: int) -> bytes:
        """The first bytes."""
        with self.open() as file:
            return file.read(size)

    def damaged(self, cause: str) -> InputError:
        """The error for a file that is not whole."""
        return InputError(
            f"{self.name} is truncated or damaged: {' '.join(cause.split())[:300]}. "
            "Copy or export it again."
        )

    def overlong(self, count: int) -> InputError:
        """The error for a binary file that goes on after its last record."""
        return InputError(
            f"{self.name} holds more data than its header declares for {count:,} points, so the "
            "count or a type is wrong (such as float over a body of doubles). Correct the header, "
            "or export the file again."
        )

    def finish(self, file: BinaryIO) -> None:
        """Read a packed file to its end, where its checksum is verified."""
        while self.packing and file.read(1 << 20):
            pass

    def likely_size(self) -> int:
        """The unpacked size, estimated for a gzip from how its start unpacks."""
        if self.packing != "gzip":
            return self.size
        with open_binary(self.location) as file:
            start, size = file.read(1 << 16), file.seek(0, os.SEEK_END)
        try:
            unpacked = zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(start)
        except zlib.error as error:
            raise self.damaged(f"it cannot be unpacked ({error})") from None
        return min(self.size, size * len(unpacked) // len(start))

    def check_unpacked_size(self, size: int) -> None:
        """Refuse a file that grows far more than any real cloud does."""
        if size > self.unpacked_limit:
            raise InputError(
                f"{self.name} unpacks to more than {MAX_EXPANSION} times its size, which is the "
                "limit. If it is a real cloud, store it uncompressed."
            )

    def _archive(self, file: BinaryIO) -> zipfile.ZipFile:
        try:
            return zipfile.ZipFile(file)
        except (NotImplementedError, ValueError) as error:
            raise zipfile.BadZipFile(error) from None

    def _unzip(self, file: BinaryIO) -> Any:
        try:
            return self._archive(file).open(self.member)
        except (RuntimeError, ValueError):
            raise InputError(
                f"{self.name} is encrypted, or packed by an unsupported method. Unzip it first."
            ) from None

    def _only_cloud(self) -> zipfile.ZipInfo:
        clouds = [e for e in self.members() if e.filename.lower().endswith(PLAIN_SUFFIXES)]
        # Beside a cloud, a text file is a read-me or a list of scores.
        clouds = [e for e in clouds if not e.filename.lower().endswith((".txt", ".csv"))] or clouds
        if len(clouds) != 1:
            raise InputError(
                f"{self.name} holds {len(clouds)} clouds, but a zip must hold exactly one. "
                "Unzip it and name the file that you mean."
            )
        return clouds[0]


class _LimitedGzip(gzip.GzipFile):
    def __init__(self, file: BinaryIO, source: Source) -> None:
        super().__init__(fileobj=file, mode="rb")
        self._source = source

    def read(self, size: int | None = io.DEFAULT_BUFFER_SIZE) -> bytes:
        data = super().read(size)
        self._source.check_unpacked_size(self.tell())
        return data
