"""Reading a cloud of any kind and size in blocks, to draw it."""

from collections.abc import Iterator

import numpy as np

from pcqa_dist.engine.inputs import CloudInput
from pcqa_dist.engine.tiled import TiledCloud
from pcqa_dist.io.cloud import Cloud
from pcqa_dist.io.clouds import BLOCK_POINTS, open_cloud
from pcqa_dist.reporting.maps.figure import Streamed
from pcqa_dist.reporting.maps.values import SAMPLE_POINTS


def stream(cloud: CloudInput) -> Streamed:
    origin, every = cloud.origin, 1 + cloud.count() // SAMPLE_POINTS
    if isinstance(origin, Cloud):
        return Streamed(origin.xyz[::every], lambda: _slices(origin))
    if cloud.is_tiled:
        sample = np.vstack([block.xyz[::every].copy() for block in _tiles(origin)])
        return Streamed(sample, lambda: _tiles(origin))
    file = open_cloud(origin)
    (whole,) = file.split(file.count)
    survey = whole.survey(every)
    return Streamed(survey.sample, lambda: whole.blocks(file.settle([survey])))


def _slices(cloud: Cloud) -> Iterator[Cloud]:
    for start in range(0, len(cloud), BLOCK_POINTS):
        rows = slice(start, start + BLOCK_POINTS)
        yield Cloud(cloud.xyz[rows], None if cloud.rgb is None else cloud.rgb[rows])


def _tiles(path: str) -> Iterator[Cloud]:
    tiled = TiledCloud.open(path)
    count = int(tiled.starts[-1])
    for start in range(0, count, BLOCK_POINTS):
        points = tiled.read(start, min(start + BLOCK_POINTS, count))
        yield Cloud(points.xyz.repeat(points.counts, axis=0), points.members.get("rgb"))
