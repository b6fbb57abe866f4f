"""PointPCA (Alexiou, Zhou, Viola and Cesar, EURASIP J. Image and Video Processing 2024:20).

This follows the authors' program.
"""

from dataclasses import dataclass

from pcqa_dist.metrics.base import MAX_NEIGHBOURS, Metric, Result, option
from pcqa_dist.metrics.pointpca.values import VALUES
from pcqa_dist.metrics.shared.options import length_option, unit_option
from pcqa_dist.metrics.stages import CloudRef


@dataclass(frozen=True)
class PointPca(Metric):
    """46 predictors, each the worse of its means over the two clouds."""

    name = "pointpca"
    summary = "PointPCA: 46 predictors from PCA descriptors of shape and colour in both clouds"
    values = VALUES
    passes = 4
    bytes_per_point = 400

    radius: float | None = length_option(
        "of the descriptors; by default 0.8% of the reference's size"
    )
    k: int = option(9, "neighbours in the local statistics", between=(2, MAX_NEIGHBOURS))
    unit: float | None = unit_option()

    async def measure(self, reference: CloudRef, distorted: CloudRef) -> Result:
        from pcqa_dist.metrics.pointpca.descriptors import SMALLEST_SUPPORT
        from pcqa_dist.metrics.pointpca.pooling import predictors

        self.require_colour(reference, distorted)
        self.require_positions(max(self.k, SMALLEST_SUPPORT), reference, distorted)
        return await predictors(reference, distorted, self.radius, self.k, self.unit)
