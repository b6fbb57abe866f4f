"""BitDance's stages, which give a cloud's histograms of labels, and the distance of two."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.errors import InputError
from pcqa_dist.metrics.bitdance import labels
from pcqa_dist.metrics.bitdance.cells import cell_means
from pcqa_dist.metrics.reducers import Histogram, Sum
from pcqa_dist.metrics.shared.requirements import require_points
from pcqa_dist.metrics.stages import CloudRef, add_fields, pool, together

_CELL_IN_SCALES = 6


class Texture(NamedTuple):
    """The side of a cloud's cells, and the share of each label."""

    cell: float
    colour: NDArray[np.float64]
    geometry: NDArray[np.float64]


async def texture(cloud: CloudRef, side: str) -> Texture:
    require_points("bitdance", labels.NORMAL_POINTS, cloud)
    pooled = await pool(labels.summed_distances, cloud, cloud, reducers={"distances": Sum()})
    cell = _CELL_IN_SCALES * float(pooled["distances"]) / (labels.SCALE_NEIGHBOURS * cloud.points)
    if not cell:
        raise InputError(
            f"{cloud.name}: every point coincides with {labels.SCALE_NEIGHBOURS} others or more, "
            "which leaves bitdance without a scale; merge the duplicates."
        )
    colour, geometry = await together(_colour(cloud, cell), _geometry(cloud, cell, side))
    return Texture(cell, colour / colour.sum(), geometry / geometry.sum())


def jensen_shannon(p: NDArray[np.float64], q: NDArray[np.float64]) -> float:
    """The distance between two distributions: the root of their divergence in nats."""
    middle = (p + q) / 2
    divergence = sum((h[h > 0] * np.log(h[h > 0] / middle[h > 0])).sum() for h in (p, q)) / 2
    return max(float(divergence), 0.0) ** 0.5


async def _colour(cloud: CloudRef, cell: float) -> NDArray[np.int64]:
    cells = await cell_means(cloud, cell)
    reducers = {"labels": Histogram(2 ** (len(labels.COLOUR_EDGES) - 1))}
    return (await pool(labels.colour_labels, cells, cells, reducers=reducers))["labels"]


async def _geometry(cloud: CloudRef, cell: float, side: str) -> NDArray[np.int64]:
    cloud = await add_fields(labels.upward_normals, cloud, cloud, cell)
    reducers = {"labels": Histogram(2 ** (len(labels.GEOMETRY_EDGES) - 1))}
    maps = {"label": ["geometry_label"]}
    pooled = await pool(
        labels.geometry_labels, cloud, cloud, reducers=reducers, maps=maps, side=side
    )
    return pooled["labels"]
