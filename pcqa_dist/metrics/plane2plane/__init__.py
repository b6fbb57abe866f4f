"""Plane-to-plane angular similarity (Alexiou and Ebrahimi, ICME 2018)."""

from dataclasses import dataclass

from pcqa_dist.metrics.base import MAX_NEIGHBOURS, Metric, Result, Value, option
from pcqa_dist.metrics.shared.requirements import source_of_normals
from pcqa_dist.metrics.stages import CloudRef


@dataclass(frozen=True)
class PlaneToPlane(Metric):
    """The angle between the tangent planes at each point and at its partner in the other cloud."""

    name = "plane2plane"
    summary = "Plane-to-plane: angular similarity of the tangent planes at nearest points"
    values = (
        Value("score", "the lower of the two directions", "0 to 1", "higher", headline=True),
        Value("ab", "pooled over the reference's points", "0 to 1", "higher"),
        Value("ba", "pooled over the distorted cloud's points", "0 to 1", "higher"),
    )
    passes = 4
    bytes_per_point = 24

    pooling: str = option(
        "mean", "how similarities are pooled", choices=("mean", "min", "max", "ms", "rms")
    )
    normals: str = option(
        "auto",
        "file, estimated, or auto for those of the files if both have them",
        choices=("auto", "file", "estimated"),
    )
    normal_k: int = option(12, "neighbours of an estimated normal", between=(3, MAX_NEIGHBOURS))

    async def measure(self, reference: CloudRef, distorted: CloudRef) -> Result:
        from pcqa_dist.metrics.plane2plane.pooling import similarities

        source = source_of_normals(self.name, self.normals, reference, distorted)
        k = self.normal_k if source == "estimated" else None
        if k:
            self.require_positions(k, reference, distorted)
        return await similarities(reference, distorted, self.pooling, k) | {"normals": source}
