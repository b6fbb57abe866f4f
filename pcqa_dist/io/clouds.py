"""Reading cloud files, whole or in parts."""

import codecs
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pcqa_dist.errors import InputError
from pcqa_dist.io.cloud import Cloud, check_finite
from pcqa_dist.io.columns import XYZ
from pcqa_dist.io.formats.reader import Reader, Span
from pcqa_dist.io.formats.source import Source
from pcqa_dist.io.names import CLOUD_SUFFIXES, TEXT_SUFFIXES
from pcqa_dist.io.paths import PathLike
from pcqa_dist.io.ply_writer import write_ply
from pcqa_dist.io.surveys import Collector, Rules, Survey, decide, surveyed

__all__ = [
    "CloudFile",
    "Part",
    "Rules",
    "Survey",
    "open_cloud",
    "read_cloud",
    "write_ply",
]

BLOCK_POINTS = 500_000
# Beyond this, memory is reserved as points arrive and not on the word of a packed file's header.
_TRUSTED_POINTS = 1 << 24


def read_cloud(path: PathLike) -> Cloud:
    """Read a point cloud into memory.

    Parameters
    ----------
    path : str or path
        A PLY, LAS, LAZ, PCD, XYZ, PTS, CSV, NPY or NPZ file, local or an fsspec URL. It may be
        gzipped, or the only cloud in a zip.

    Returns
    -------
    Cloud
        The points in the file's order.

    Raises
    ------
    InputError
        If the file is missing, damaged or ambiguous.
    """
    reader, survey = open_cloud(path).reader, Survey()
    checked = reader.count_is_declared and not reader.source.packing
    capacity = reader.count if checked else min(reader.count, _TRUSTED_POINTS)
    collector = Collector(reader.source.name, capacity, survey)
    for columns in surveyed(reader, None, survey):
        collector.add(columns)
    return collector.cloud(decide(reader, [survey]))


@dataclass(frozen=True)
class Part:
    """A range of a file, which any process can read by itself in bounded memory."""

    reader: Reader
    span: Span | None

    def survey(self, sample_every: int) -> Survey:
        """Check and count the points, and keep the coordinates of one in `sample_every`."""
        survey = Survey()
        samples = [survey.sample]
        for columns in surveyed(self.reader, self.span, survey):
            if not all(np.isfinite(columns[axis]).all() for axis in XYZ):
                check_finite(np.stack([columns[a] for a in XYZ], axis=1), self.reader.source.name)
            first = (len(columns["x"]) - survey.count) % sample_every
            samples.append(np.stack([columns[a][first::sample_every] for a in XYZ], axis=1))
        survey.sample = np.concatenate(samples, dtype=np.float64)
        return survey

    def blocks(self, rules: Rules) -> Iterator[Cloud]:
        """Yield the points in order, in blocks of at most `BLOCK_POINTS`. None is empty."""
        survey, name = Survey(), self.reader.source.name
        capacity = min(BLOCK_POINTS, rules.count)
        collector = Collector(name, capacity, survey)
        for columns in surveyed(self.reader, self.span, survey):
            if collector.count and collector.count + len(columns["x"]) > BLOCK_POINTS:
                yield collector.cloud(rules)
                collector = Collector(name, capacity, survey)
            collector.add(columns)
        if collector.count:
            yield collector.cloud(rules)


@dataclass(frozen=True)
class CloudFile:
    """A file of which only the header has been read.

    To read it out of core, `split` it, `Part.survey` every part, `settle` the surveys, and
    take each part's `Part.blocks`.
    """

    reader: Reader

    @property
    def name(self) -> str:
        """The path as given."""
        return self.reader.source.name

    @property
    def count(self) -> int:
        """The number of points declared, or an estimate if the format declares none."""
        return self.reader.count

    def split(self, points: int) -> list[Part]:
        """Cut the file into parts of about so many points, or one part if it cannot be cut."""
        whole = self.reader.source.packing or points >= self.count
        return [
            Part(self.reader, span) for span in ([None] if whole else self.reader.spans(points))
        ]

    def settle(self, surveys: Sequence[Survey]) -> Rules:
        """Check the surveys of all parts against the header, and decide how to read the file."""
        return decide(self.reader, surveys)


def open_cloud(path: PathLike) -> CloudFile:
    """Read and check the header of any file that `read_cloud` takes."""
    return CloudFile(_reader(Source.of(os.fspath(path))))


def _reader(source: Source) -> Reader:
    """Choose by the first bytes where the format has a signature, and otherwise by suffix."""
    head = source.head(64)
    start = head.removeprefix(codecs.BOM_UTF8).lstrip()
    if not head:
        raise InputError(f"{source.name} is empty. Copy or export it again.")
    if start[:4].lower().rstrip() == b"ply":
        from pcqa_dist.io.formats.ply import open_ply

        return open_ply(source)
    if head.startswith(b"LASF"):
        from pcqa_dist.io.formats.las import Las

        return Las(source)
    if head.startswith(b"\x93NUMPY") or (source.suffix == ".npz" and head.startswith(b"PK")):
        from pcqa_dist.io.formats.npy import Npy

        return Npy(source, zipped=head.startswith(b"PK"))
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(f"{source.name} is UTF-16 text. Save it as UTF-8 or ASCII.")
    if start.startswith(b"version https://git-lfs"):
        raise InputError(f"{source.name} is only a Git LFS pointer. Fetch it with 'git lfs pull'.")
    if source.suffix == ".pcd" or start.startswith(b"# .PCD"):
        from pcqa_dist.io.formats.pcd import open_pcd

        return open_pcd(source)
    if source.suffix in TEXT_SUFFIXES:
        from pcqa_dist.io.formats.text import Text

        return Text(source)
    if source.suffix in CLOUD_SUFFIXES:
        raise source.damaged(f"it starts with {head[:16]!r}, as no {source.suffix} file does")
    raise InputError(
        f"{source.name} is not in a cloud format that can be read. "
        "Convert it to PLY, LAS, LAZ, PCD, XYZ, PTS, CSV, NPY or NPZ."
    )
