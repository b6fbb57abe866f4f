"""What has to be known of a whole file before its raw columns become a `Cloud`."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from pcqa_dist.errors import InputError
from pcqa_dist.io.cloud import Cloud, check_finite
from pcqa_dist.io.colours import ColourRange, Levels, colour_range, compact_type, to_8_bits
from pcqa_dist.io.columns import NORMAL, REFLECTANCE, RGB, XYZ, Columns
from pcqa_dist.io.formats.reader import Reader, Span
from pcqa_dist.io.normals import NormalCoding, decoded, normal_coding, normal_levels

_log = logging.getLogger(__name__)


@dataclass
class Survey:
    """What one pass over a part of a file found.

    Attributes
    ----------
    count : int
        The points in the part.
    dropped : int
        The NaN placeholders left out, which `count` does not include.
    sample : ndarray (m, 3) of float64
        The coordinates of some of the points.
    """

    count: int = 0
    dropped: int = 0
    levels: dict[tuple[str, ...], Levels] = field(default_factory=dict)
    sample: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))


@dataclass(frozen=True)
class Rules:
    """How every part of one file is to be read.

    Attributes
    ----------
    count : int
        The points in the file.
    colours : ColourRange or None
        None if the file has no colours.
    normals : NormalCoding or None
        None if the file has no usable ones.
    reflectance : bool
        Whether the file has it.
    """

    count: int
    colours: ColourRange | None
    normals: NormalCoding | None
    reflectance: bool


def surveyed(reader: Reader, span: Span | None, survey: Survey) -> Iterator[Columns]:
    """Yield a range's batches without placeholders, and record in `survey` what they are like."""
    for columns in reader.read(span):
        if reader.has_placeholders:
            empty = np.isnan(columns["x"]) | np.isnan(columns["y"]) | np.isnan(columns["z"])
            survey.dropped += int(empty.sum())
            columns = {role: values[~empty] for role, values in columns.items()}
        if NORMAL[0] in columns:
            # Picked out of the records once, for both measuring and keeping.
            with np.errstate(all="ignore"):
                columns |= {role: columns[role].astype(np.float32) for role in NORMAL}
        survey.count += len(columns["x"])
        for group in (RGB, NORMAL, REFLECTANCE):
            if group[0] in columns:
                measure = normal_levels if group is NORMAL else Levels.of
                levels = measure([columns[role] for role in group])
                survey.levels[group] = survey.levels.get(group, Levels()) + levels
        yield columns


def decide(reader: Reader, surveys: Sequence[Survey]) -> Rules:
    """Check that all the points are there, and settle what holds for the whole file."""
    name = reader.source.name
    count, dropped = sum(s.count for s in surveys), sum(s.dropped for s in surveys)
    if reader.count_is_declared and count + dropped != reader.count:
        cause = f"it holds {count + dropped:,} points, but its header declares {reader.count:,}"
        if count + dropped < reader.count:
            raise reader.source.damaged(cause)
        raise InputError(f"{name}: {cause}. Correct the header, or export the file again.")
    if not count:
        raise InputError(f"{name} has no points. Export it again.")
    if dropped:
        _log.info("%s: dropped %s NaN placeholders, kept %s points.", name, dropped, count)
    colours, normals, reflectance = (
        sum((s.levels.get(group, Levels()) for s in surveys), Levels())
        for group in (RGB, NORMAL, REFLECTANCE)
    )
    has_colours = "red" in reader.roles and (colours.high > 0 or not reader.black_means_none)
    return Rules(
        count,
        colour_range(colours, reader.colour_type, name) if has_colours else None,
        normal_coding(normals, name),
        "reflectance" in reader.roles and reflectance.fit_16_bits,
    )


class Collector:
    """Gathers batches in the arrays of the final `Cloud`, which grow in place if they must."""

    def __init__(self, name: str, capacity: int, survey: Survey) -> None:
        self.name, self.capacity, self.survey = name, capacity, survey
        self.count = 0
        self._arrays: dict[tuple[str, ...], np.ndarray] = {}

    def add(self, columns: Columns) -> None:
        """Append a batch that the survey has seen."""
        start, self.count = self.count, self.count + len(columns["x"])
        if self.count > self.capacity:
            self._resize(max(self.count, self.capacity * 5 // 4))
        types = {
            XYZ: np.dtype(np.float64),
            RGB: compact_type(self.survey.levels.get(RGB, Levels())),
            NORMAL: np.dtype(np.float32),
            REFLECTANCE: np.dtype(np.uint16),
        }
        # Values that do not fit these types are refused or ignored once the survey is complete.
        with np.errstate(all="ignore"):
            for group, stored in types.items():
                if group[0] in columns:
                    rows = self._array(group, stored, start)[start : self.count]
                    for axis, role in enumerate(group):
                        # NumPy converts quickly, but is slow to copy unaligned values to a column.
                        values = columns[role]
                        is_slow = values.dtype == stored and not values.flags.aligned
                        rows[:, axis] = values.copy() if is_slow else values
        check_finite(self._arrays[XYZ][start : self.count], self.name)

    def cloud(self, rules: Rules) -> Cloud:
        """The points gathered so far. The collector is spent afterwards."""
        self._resize(self.count)
        arrays = self._arrays
        return Cloud.unchecked(
            arrays[XYZ],
            _convert(arrays[RGB], rules.colours) if rules.colours else None,
            decoded(arrays[NORMAL], rules.normals) if rules.normals else None,
            reflectance=arrays[REFLECTANCE].ravel() if rules.reflectance else None,
            name=self.name,
        )

    def _array(self, group: tuple[str, ...], stored: np.dtype, filled: int) -> np.ndarray:
        old = self._arrays.get(group)
        if old is None or old.dtype != stored:
            self._arrays[group] = np.empty((self.capacity, len(group)), stored)
            if old is not None:
                self._arrays[group][:filled] = old[:filled]
        return self._arrays[group]

    def _resize(self, capacity: int) -> None:
        self.capacity = capacity
        for group, array in self._arrays.items():
            array.resize((capacity, len(group)), refcheck=False)


def _convert(colours: np.ndarray, full: ColourRange, step: int = 1 << 16) -> np.ndarray:
    """`to_8_bits` in steps, which keeps its temporary arrays small."""
    if colours.dtype == np.uint8 and full is ColourRange.BYTE:
        return colours
    converted = np.empty(colours.shape, np.uint8)
    for start in range(0, len(colours), step):
        converted[start : start + step] = to_8_bits(colours[start : start + step], full)
    return converted
