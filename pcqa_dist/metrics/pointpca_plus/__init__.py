"""PointPCA+ (Zhou, Alexiou, Viola and Cesar, Signal Processing: Image Communication 135, 2025).

Where the paper and the authors' program differ, this follows the program.
"""

from dataclasses import dataclass

from pcqa_dist.metrics.base import MAX_NEIGHBOURS, Metric, Result, option
from pcqa_dist.metrics.pointpca_plus.values import VALUES
from pcqa_dist.metrics.stages import CloudRef


@dataclass(frozen=True)
class PointPcaPlus(Metric):
    """The mean of 40 predictors over the points of the reference."""

    name = "pointpca_plus"
    summary = "PointPCA+: 40 features of PCA in the neighbourhoods of the reference's points"
    values = VALUES

    k: int = option(81, "neighbours in each cloud", between=(2, MAX_NEIGHBOURS))
    sample: int | None = option(
        None, "evaluate only this many anchors, and give standard errors", between=(2, 10_000_000)
    )
    seed: int | None = option(None, "chooses another sample", between=(0, 2**32))

    async def measure(self, reference: CloudRef, distorted: CloudRef) -> Result:
        return await self._features(reference, distorted, "reference")

    async def _features(self, anchor: CloudRef, other: CloudRef, side: str) -> Result:
        from pcqa_dist.metrics.pointpca_plus import pooling

        self.require_colour(anchor, other)
        self.require_positions(self.k, anchor, other)
        if self.sample:
            seed = self.seed or 0
            return await pooling.sampled_features(anchor, other, self.k, self.sample, seed, side)
        return await pooling.features(anchor, other, self.k, side)


@dataclass(frozen=True)
class PointPcaPlusReverse(PointPcaPlus):
    """The same, over the points of the distorted cloud."""

    name = "pointpca_plus_reverse"
    summary = "PointPCA+ with the roles swapped: anchored at the distorted cloud's points"

    async def measure(self, reference: CloudRef, distorted: CloudRef) -> Result:
        return await self._features(distorted, reference, "distorted")
