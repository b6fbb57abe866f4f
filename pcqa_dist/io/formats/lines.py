"""Points stored one to a line, as in ASCII PLY, PCD, XYZ and CSV."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pcqa_dist.errors import InputError
from pcqa_dist.io.columns import Columns
from pcqa_dist.io.formats import number_kernels as kernels
from pcqa_dist.io.formats.reader import BATCH_BYTES, Reader, Span
from pcqa_dist.io.formats.source import Source

MAX_LINE_BYTES = 1 << 20
_LINE_END = re.compile(rb"[\r\n]")
# How the C library of Windows prints NaN and infinity.
_WINDOWS_NAN = re.compile(r"[+-]?(nan\(\w*\)|1\.#(qnan|snan|ind|inf)0*)", re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    """How cells are written. Without a delimiter, runs of spaces and tabs part them."""

    delimiter: str | None = None
    point: str = "."
    quotes_and_comments: bool = False

    def kinds(self) -> np.ndarray:
        """The meaning of each byte, for the kernels."""
        kinds = np.full(256, kernels.ORDINARY, np.uint8)
        # 0x1A ends files from DOS.
        kinds[list(b" \t\x1a")] = kernels.BLANK
        kinds[list(b"\r\n")] = kernels.LINE_END
        if self.delimiter:
            kinds[ord(self.delimiter)] = kernels.DELIMITER
        if self.quotes_and_comments:
            kinds[ord('"')], kinds[ord("#")] = kernels.QUOTE, kernels.COMMENT
        return kinds

    def number(self, cell: str) -> float | None:
        """The value of a cell, or None if it is no number in this dialect."""
        cell = cell.strip().strip('"').replace("−", "-")
        if "_" in cell or (self.point != "." and "." in cell):
            return None
        try:
            return float(cell.replace(self.point, "."))
        except ValueError:
            return np.nan if _WINDOWS_NAN.fullmatch(cell) else None


class LineReader(Reader):
    """Parses a range of bytes. A line belongs to the range in which it starts."""

    # The largest value of the last column, if that holds bounded integers.
    last_limit: int | None = None

    def __init__(
        self,
        source: Source,
        start: int,
        roles: dict[str, int],
        is_list: Sequence[bool],
        dialect: Dialect,
    ) -> None:
        self.source, self.start, self.roles, self.dialect = source, start, roles, dialect
        self.slots = np.where(is_list, kernels.LIST, kernels.UNUSED).astype(np.int64)
        scalars = np.flatnonzero(self.slots == kernels.UNUSED)
        self.slots[scalars[list(roles.values())]] = range(len(roles))

    def body(self) -> Span:
        """The bytes that hold the points."""
        return self.start, self.source.size

    def spans(self, points: int) -> list[Span | None]:
        start, stop = self.body()
        step = max(1, -(-(stop - start) * points // max(1, self.count)))
        return [(at, min(at + step, stop)) for at in range(start, stop, step)]

    def read(self, span: Span | None) -> Iterator[Columns]:
        start, stop = map(self._line_start, span) if span else self.body()
        kinds, point = self.dialect.kinds(), ord(self.dialect.point)
        delimited = self.dialect.delimiter is not None
        values = deferred = np.empty((0, 0))
        for offset, text in self.batches(start, stop):
            # Every cell takes a byte at least, and the faulty line is written to as well.
            most = len(text) // len(self.slots) + 1
            if most > values.shape[1]:
                values = np.empty((len(self.roles), most * 9 // 8))
                deferred = np.empty((values.size, 4), np.int32)
            data = np.frombuffer(text, np.uint8)
            rows, waiting, faulty = kernels.parse_rows(
                data, kinds, point, delimited, self.slots, kernels.POWERS, values, deferred
            )
            if faulty >= 0:
                raise self._wrong_cells(text, offset, faulty)
            for slot, row, left, right in deferred[:waiting].tolist():
                values[slot, row] = self._slow_number(text[left:right], offset + left)
            yield dict(zip(self.roles, values[:, :rows], strict=True))

    def batches(self, start: int, stop: int) -> Iterator[tuple[int, bytes]]:
        """Yield whole lines, each with its line break, and the offset at which they start."""
        rest = b""
        with self.source.open(start) as file:
            while data := file.read(min(BATCH_BYTES, stop - start - len(rest))):
                data = rest + data
                end = data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1
                if end:
                    yield start, data[:end]
                start, rest = start + end, data[end:]
                if len(rest) > MAX_LINE_BYTES:
                    raise self._long_line()
        if rest:
            yield start, rest + b"\n"
            if not rest[-1:].isspace():
                self.check_unended(start, rest)

    def check_unended(self, offset: int, line: bytes) -> None:
        """Refuse a last line without a line break, unless its last number is evidently whole."""
        with self.source.open(max(self.start, offset - 4096)) as file:
            earlier = file.read(offset - file.tell()).splitlines()[1:]
        lines = [text.decode(errors="replace") for text in [*earlier, line]]
        column = [text.split(self.dialect.delimiter)[-1].strip() for text in lines if text.strip()]
        if column and not self.is_complete(column):
            raise InputError(
                f"{self.source.name} ends without a line break, so it may be truncated inside "
                "its last number. Copy it again or, if it is whole, add a line break at the end."
            )

    def is_complete(self, column: list[str]) -> bool:
        """Whether the last cell of the last column cannot be the start of a longer one."""
        if self.last_limit and all(re.fullmatch("[0-9]{1,20}", cell) for cell in column):
            # No integer starts with 0, and one more digit would pass the limit.
            return column[-1] == "0" or int(column[-1]) * 10 > self.last_limit
        decimals = len(column[-1].partition(self.dialect.point)[2])
        return self.fixed_decimals(column[:-1]) == decimals

    def fixed_decimals(self, cells: list[str]) -> int | None:
        """The length of every cell after its point, if trailing zeros show that it is fixed."""
        decimals = [cell.partition(self.dialect.point)[2] for cell in cells]
        padded = any(len(digits) > 1 and digits.endswith("0") for digits in decimals)
        return len(decimals[0]) if padded and len(set(map(len, decimals))) == 1 else None

    def check_room(self) -> None:
        """Refuse a declared count that the file is too small for."""
        if 2 * len(self.slots) * self.count - 1 > self.source.size - self.start:
            raise self.source.damaged(
                f"its header declares {self.count:,} points, more than a file of its size holds"
            )

    def _line_start(self, offset: int) -> int:
        """The start of the first line at or after an offset."""
        if not self.start < offset < self.source.size:
            return offset
        with self.source.open(offset - 1) as file:
            for passed in range(0, MAX_LINE_BYTES, 4096):
                data = file.read(4096)
                if found := _LINE_END.search(data):
                    return offset - 1 + passed + found.end()
                if len(data) < 4096:
                    return self.source.size
        raise self._long_line()

    def _slow_number(self, cell: bytes, offset: int) -> float:
        text = cell.decode(errors="replace").strip()
        value = self.dialect.number(text)
        if value is None:
            cause = f"{text[:40]!r} is not a number" if text else "a value is missing"
            if "," in text or self.dialect.point == ",":
                cause += f" with {self.dialect.point!r} as its decimal mark"
            raise InputError(f"{self._place(offset)}: {cause}. Correct or remove the line.")
        return value

    def _wrong_cells(self, text: bytes, offset: int, start: int) -> InputError:
        line = _LINE_END.split(text[start:], maxsplit=1)[0].decode(errors="replace").strip()
        return InputError(
            f"{self._place(offset + start)}: expected {len(self.slots)} values, but found "
            f"{line[:80]!r}. The file is truncated or its lines do not match its header; "
            "correct it, or export it again."
        )

    def _long_line(self) -> InputError:
        return self.source.damaged(f"a line is over the limit of {MAX_LINE_BYTES >> 20} MiB")

    def _place(self, offset: int) -> str:
        """The file and line of an offset. Lines are counted only now, for the message."""
        feeds = returns = 0
        with self.source.open() as file:
            while data := file.read(min(BATCH_BYTES, offset - file.tell())):
                feeds, returns = feeds + data.count(b"\n"), returns + data.count(b"\r")
        return f"{self.source.name}, line {(feeds or returns) + 1}"
