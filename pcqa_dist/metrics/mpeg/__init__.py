"""MPEG's D1, D2 and colour errors (Tian, Ochimizu, Feng, Cohen and Vetro, ICIP 2017).

The rules for coincident points, ties and colours are those of the program pc_error 0.14.2.
"""

from dataclasses import dataclass

from pcqa_dist.metrics.base import MAX_NEIGHBOURS, Metric, Result, option
from pcqa_dist.metrics.mpeg.values import CHANNELS, VALUES
from pcqa_dist.metrics.stages import CloudRef

PC_ERROR_TOLERANCE = 1e-8
# In the order of pc_error's --dropdups and --neighborsProc.
DUPLICATES = ("keep", "first", "merge")
TIED_COLOURS = ("first", "mean", "weighted", "closest", "furthest")


@dataclass(frozen=True)
class Mpeg(Metric):
    """Errors between each point and the nearest of the other cloud, in both directions."""

    name = "mpeg"
    summary = "MPEG's point-to-point (D1), point-to-plane (D2) and colour errors, with their PSNRs"
    values = VALUES
    passes = 4
    bytes_per_point = 80

    peak: float | None = option(None, "the peak of the geometric PSNRs", between=(1e-40, 1e40))
    peak_from: str = option(
        "extent",
        "without peak: extent (2^b - 1 for b-bit voxels, else the box diagonal), or spacing",
        choices=("extent", "spacing"),
    )
    d2: bool = option(True, "measure D2")
    normals: str = option(
        "auto",
        "the reference's normals: file (no D2 without them), estimated, or auto for either",
        choices=("auto", "file", "estimated"),
    )
    normal_k: int = option(12, "neighbours of an estimated normal", between=(3, MAX_NEIGHBOURS))
    average_normals: bool = option(True, "use all tied neighbours for D2, not only the first")
    colour: bool = option(True, "measure colour errors, if both clouds have colour")
    colour_space: str = option("ycbcr", "ycbcr (BT.709), rgb or ycgco", choices=tuple(CHANNELS))
    colour_hausdorff: bool = option(False, "also give the largest errors in red, green and blue")
    reflectance: bool = option(False, "measure reflectance errors, if both clouds have it")
    duplicates: str = option(
        "merge", "coincident points: merge, keep, or take the first", choices=DUPLICATES
    )
    tied_colour: str = option(
        "mean",
        "the colour of tied neighbours: mean, weighted, first, closest or furthest",
        choices=TIED_COLOURS,
    )
    tie_tolerance: float | None = option(
        None, "squared distances that differ by less are tied", between=(0, 1e80)
    )

    async def measure(self, reference: CloudRef, distorted: CloudRef) -> Result:
        from pcqa_dist.metrics.mpeg.comparison import compare

        return await compare(self, reference, distorted)
