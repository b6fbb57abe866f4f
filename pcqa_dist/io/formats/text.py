"""XYZ, PTS and CSV text, whose dialect and columns are found from the first lines."""

import codecs
import csv
import re
from dataclasses import replace

import numpy as np

from pcqa_dist.errors import InputError
from pcqa_dist.io.columns import RGB, XYZ, plain_name, roles_by_name, roles_by_position
from pcqa_dist.io.formats.lines import Dialect, LineReader
from pcqa_dist.io.formats.source import Source

_SAMPLE_BYTES = 1 << 16
_NUMBER = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?]|#+[,;])")
_UNIT = re.compile(r"\([^()]*\)|\[[^][]*\]")
# What may stand before the column names, as in "# columns: x y z".
_LEAD_IN = re.compile(r"^[#/ ]*([a-z ]+:\s|(columns|fields)\s)?", re.IGNORECASE)
# Coordinates under other names, and not in the first columns, as in "time px py pz".
_LATE_AXES = re.compile(r" (\w{0,9})x(\w{0,9}) \1y\2 \1z\2\b")


class Text(LineReader):
    """Titles and comments, perhaps a count, perhaps column names, and then the points."""

    def __init__(self, source: Source) -> None:
        self.source = source
        start, preamble, lines = self._first_lines()
        dialect = _dialect(lines)
        rows = [_cells(line, dialect.delimiter) for line in lines]
        names = self._names(preamble, len(rows[0]))
        if names:
            roles = roles_by_name(names, source.name)
            used = [row[at] for row in rows for at in roles.values() if at < len(row)]
        else:
            self._check_first_point(rows[0], dialect)
            used = [cell for row in rows for cell in row]
        if any("," in cell for cell in used):
            dialect = replace(dialect, point=",")
        width = len(names or rows[0])
        rows = [(row + [""] * width)[:width] for row in rows[: _SAMPLE_BYTES // width + 1]]
        if not names:
            sample = np.array([[dialect.number(cell) or 0 for cell in row] for row in rows])
            roles = roles_by_position(sample, source.name, source.suffix)
        super().__init__(source, start, roles, [False] * width, dialect)
        self._check_commas([row[roles[axis]] for row in rows for axis in XYZ])
        if "red" in roles:
            # Only the way they are written tells pure colours in 0–1 from the darkest in 0–255.
            cells = "".join(row[roles[role]] for row in rows for role in RGB)
            self.colour_type = np.dtype(np.float64 if dialect.point in cells else np.int64)
            self.last_limit = 255 if roles["blue"] == width - 1 else None
        self._find_count(preamble, lines)

    def is_complete(self, column: list[str]) -> bool:
        if self.count_is_declared:
            return super().is_complete(column)
        # Editors leave out the last line break, and nothing else here would reveal a cut.
        decimals = self.fixed_decimals(column[:-1]) if len(column) > 8 else None
        return decimals is None or len(column[-1].partition(self.dialect.point)[2]) >= decimals

    def _first_lines(self) -> tuple[int, list[str], list[str]]:
        """Where the points start, the lines before them, and the first lines of points."""
        head = self.source.head(_SAMPLE_BYTES)
        start = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
        raw = head[start:].splitlines(keepends=True)
        preamble: list[str] = []
        lines: list[str] = []
        for data in raw[:-1] if len(head) == _SAMPLE_BYTES else raw:
            line = data.decode(errors="replace").rstrip("\r\n\x1a")
            if lines or _is_point(line):
                if line.strip(" \t,;") and line.split()[0:1] != ["#"]:
                    lines.append(line)
            else:
                start += len(data)
                preamble += [line] if line.strip(' \t,;"') else []
        if not lines:
            raise InputError(
                f"{self.source.name} has no points: none of its first lines holds x, y and z. "
                "Write one point to a line."
            )
        return start, preamble, lines

    def _names(self, preamble: list[str], width: int) -> list[str]:
        """The column names, or none if the lines above the points are only titles."""
        stripped = (_LEAD_IN.sub("", _UNIT.sub("", line)) for line in preamble)
        split = [_cells(line, _delimiter(line)) for line in stripped]
        for at, names in reversed(list(enumerate(split))):
            if set(XYZ) <= set(map(plain_name, names)) and len(names) >= width:
                # A row of units may follow the names. One with a number is a faulty point.
                for line, cells in zip(preamble[at + 1 :], split[at + 1 :], strict=True):
                    if len(cells) > 1 and line[0] != "#" and any(map(_NUMBER.fullmatch, cells)):
                        raise InputError(
                            f"{self.source.name}: the first point, {line[:80]!r}, has a value "
                            "that is missing or not a number. Correct or remove the line."
                        )
                return names
        # Names that we do not know must not be passed over: the first column may not be x.
        for line, names in zip(preamble[-1:], split[-1:], strict=True):
            late_axes = _LATE_AXES.search(" ".join(map(plain_name, names)))
            unknown = len(names) == width and (late_axes or not line.lstrip().startswith("#"))
            if unknown or set(XYZ) <= set(map(plain_name, names)):
                return names
        return []

    def _check_first_point(self, cells: list[str], dialect: Dialect) -> None:
        if dialect.delimiter and cells == [str(number) for number in range(len(cells))]:
            raise InputError(
                f"{self.source.name}: its first line may be a point, or the column numbers that "
                "pandas writes. Start the file with the columns' names, such as x,y,z, and "
                "delete that line unless it is a point."
            )

    def _check_commas(self, coordinates: list[str]) -> None:
        marked = [cell for cell in coordinates if "," in cell]
        if 0 < len(marked) < len(coordinates) and all(map(_THOUSANDS.fullmatch, marked)):
            raise InputError(
                f"{self.source.name}: the comma in {marked[0]!r} may be a decimal comma or a "
                "thousands separator. Save the numbers with decimal points and no separators."
            )

    def _find_count(self, preamble: list[str], lines: list[str]) -> None:
        counts = [line for line in preamble if re.fullmatch(r"\s*[0-9]{1,19}\s*", line)]
        self.count_is_declared = len(counts) == 1
        if self.count_is_declared:
            self.count = int(counts[0])
            self.check_room()
        else:
            size = self.source.likely_size() - self.start
            self.count = max(len(lines), size * len(lines) // sum(len(line) + 1 for line in lines))


def _delimiter(line: str) -> str | None:
    """The delimiter that a line suggests. None stands for spaces."""
    bare = re.sub(r'"[^"]*"', "0", line)
    for mark in ";|":
        if bare.count(mark) >= 2:
            return mark
    words = bare.split()
    # Commas within the words of a line that spaces divide are decimal commas.
    spaced = len(words) >= 3 and all(w.count(",") < 2 and w.strip(",") == w for w in words)
    if "," in bare and not spaced:
        return ","
    return "\t" if bare.count("\t") >= 2 else None


def _dialect(lines: list[str]) -> Dialect:
    delimiter = _delimiter(lines[0])
    if delimiter == "\t":
        # Tabs that only pad, or that alternate with spaces, are white space like any other.
        mixed = any(
            len(words := cell.split()) > 1 and all(map(_NUMBER.fullmatch, words))
            for cell in lines[0].split("\t")
        )
        if mixed or len({line.count("\t") for line in lines}) > 1:
            delimiter = None
    return Dialect(delimiter, quotes_and_comments=True)


def _cells(line: str, delimiter: str | None) -> list[str]:
    """A line's cells, without empty ones at its end."""
    line = line if delimiter else " ".join(line.split())
    row = next(csv.reader([line], delimiter=delimiter or " ", skipinitialspace=True), [])
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_point(line: str) -> bool:
    """Whether a line is a point, even a faulty one, rather than a title."""
    if line.lstrip().startswith(("#", "//")):
        return _SPREADSHEET_ERROR.match(line) is not None
    delimiter = _delimiter(line)
    numeric = [_NUMBER.fullmatch(cell) is not None for cell in _cells(line, delimiter)]
    mostly = 2 * sum(numeric) > len(numeric)
    if sum(numeric) >= 3:
        return mostly or delimiter is not None
    words = re.split(r"[\s,;]+", line.strip(" \t,;"))
    return len(words) >= 2 and all(map(_NUMBER.fullmatch, words))
