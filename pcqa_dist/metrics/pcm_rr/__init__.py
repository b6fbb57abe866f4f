"""PCM_RR (Viola and Cesar, IEEE Signal Processing Letters 27, 2020)."""

from dataclasses import dataclass

from pcqa_dist.errors import InputError
from pcqa_dist.metrics.base import Metric, Result, option
from pcqa_dist.metrics.pcm_rr.values import VALUES
from pcqa_dist.metrics.stages import CloudRef, together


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
    unit: float | None = option(
        None, "the length of a voxel; by default from the reference", between=(1e-30, 1e30)
    )
    origin: str | None = option(
        None,
        "where the grid starts; by default zero for voxel clouds, else the reference's box",
        choices=("zero", "box"),
    )

    async def measure(self, reference: CloudRef, distorted: CloudRef) -> Result:
        from pcqa_dist.metrics.pcm_rr.features import compare, features, grid_of

        self.require_features(reference, distorted)
        source = self.source_of_normals(reference, distorted)
        grid = await grid_of(reference, self.unit, self.origin)
        a, b = await together(
            features(reference, grid, source, "reference"),
            features(distorted, grid, source, "distorted"),
        )
        return compare(a, b, grid, source)

    def require_features(self, *clouds: CloudRef) -> None:
        self.require_colour(*clouds)
        for cloud in clouds:
            if cloud.points < 10:
                raise InputError(
                    f"{cloud.name}: has {cloud.points} points, but pcm_rr needs at least 10; "
                    "give a larger cloud."
                )

    def source_of_normals(self, *clouds: CloudRef) -> str:
        """One source for all, since features of different sources cannot be compared."""
        bare = [cloud for cloud in clouds if "normals" not in cloud.columns]
        if bare and self.normals == "file":
            raise InputError(
                f"{bare[0].name}: has no normals, which pcm_rr's normals=file needs; "
                "leave that option out to have them estimated."
            )
        return self.normals or ("estimated" if bare else "file")
