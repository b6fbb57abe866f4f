"""PCQM (Meynet, Nehmé, Digne and Lavoué, QoMEX 2020), as the authors' program has it."""

from dataclasses import dataclass

from pcqa_dist.metrics.base import MAX_NEIGHBOURS, Metric, Result, Value, option
from pcqa_dist.metrics.shared.options import length_option
from pcqa_dist.metrics.stages import CloudRef

FEATURES = (
    Value("f1", "difference of the local means of curvature", "0 to 1", "lower"),
    Value("f2", "difference of the local contrast of curvature", "0 to 1", "lower"),
    Value("f3", "difference of the local structure of curvature", "0 to 1", "lower"),
    Value("f4", "difference of the local means of lightness", "0 to 1", "lower"),
    Value("f5", "difference of the local contrast of lightness", "0 to 1", "lower"),
    Value("f6", "difference of the local structure of lightness", "0 to 2", "lower"),
)
_RADIUS_SHARE = 0.004


@dataclass(frozen=True)
class Pcqm(Metric):
    """Local statistics of curvature and lightness, compared at each point of the reference."""

    name = "pcqm"
    summary = "PCQM: local differences of curvature and lightness"
    values = (
        Value("score", "0.0057·f3 + 0.9771·f4 + 0.0172·f6", "0 to about 1", "lower", headline=True),
        Value("one_minus", "1 − score, as MPEG's sheets report it", "about 0 to 1", "higher"),
        *FEATURES,
    )
    passes = 4
    bytes_per_point = 170

    scale: float | None = length_option("the size S of the content; by default from the reference")
    radius: float | None = length_option("of the curvature fits; by default 0.004·scale")
    factor: float = option(2.0, "the radius of the statistics, in radii", between=(0.1, 100))
    k: int = option(20, "neighbours in the projection's fit", between=(1, MAX_NEIGHBOURS))

    async def measure(self, reference: CloudRef, distorted: CloudRef) -> Result:
        from pcqa_dist.metrics.pcqm.pooling import features

        self.require_colour(reference, distorted)
        scale = self.scale or content_scale(reference)
        radius = self.radius or _RADIUS_SHARE * scale
        means = await features(reference, distorted, scale, radius, self.factor, self.k)
        return {**means, "one_minus": 1 - means["score"], "scale": scale, "radius": radius}


def content_scale(cloud: CloudRef) -> float:
    """The authors' S, which grows with the distance from the origin, while it is near the size."""
    authors = max(abs(low) + max(high, 0) for low, high in zip(cloud.low, cloud.high, strict=True))
    side = max(cloud.sides)
    return (authors if authors <= 2 * side else side) or 1.0  # a single position has no size
