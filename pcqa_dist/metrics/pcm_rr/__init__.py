"""PCM_RR (Viola and Cesar, IEEE Signal Processing Letters 27, 2020)."""

from dataclasses import dataclass

from pcqa_dist.metrics.base import Metric, Result, option
from pcqa_dist.metrics.pcm_rr.values import VALUES
from pcqa_dist.metrics.shared.options import unit_option
from pcqa_dist.metrics.shared.requirements import require_points, source_of_normals
from pcqa_dist.metrics.stages import CloudRef, together

_FEWEST_POINTS = 10  # each is compared with nine others


@dataclass(frozen=True)
class PcmRr(Metric):
    """Each cloud becomes 21 statistics, and the score is a weighted sum of their differences."""

    name = "pcm_rr"
    summary = "PCM_RR: reduced-reference score from statistics of geometry, luminance and normals"
    values = VALUES
    passes = 16
    bytes_per_point = 240

    normals: str | None = option(
        None, "by default those of the files, if both have them", choices=("file", "estimated")
    )
    unit: float | None = unit_option()
    origin: str | None = option(
        None,
        "where the grid starts; by default zero for voxel clouds, else the reference's box",
        choices=("zero", "box"),
    )

    async def measure(self, reference: CloudRef, distorted: CloudRef) -> Result:
        from pcqa_dist.metrics.pcm_rr.features import compare, features, grid_of

        self.require_features(reference, distorted)
        source = source_of_normals(self.name, self.normals, reference, distorted)
        grid = await grid_of(reference, self.unit, self.origin)
        a, b = await together(
            features(reference, grid, source, "reference"),
            features(distorted, grid, source, "distorted"),
        )
        return compare(a, b, grid, source)

    def require_features(self, *clouds: CloudRef) -> None:
        self.require_colour(*clouds)
        require_points(self.name, _FEWEST_POINTS, *clouds)
