"""PointSSIM (Alexiou and Ebrahimi, ICME Workshops 2020), as the authors' program has it."""

from dataclasses import dataclass

from pcqa_dist.errors import InputError
from pcqa_dist.metrics.base import MAX_NEIGHBOURS, Metric, Result, Value, option
from pcqa_dist.metrics.shared.options import length_option, unit_option
from pcqa_dist.metrics.stages import CloudRef

ATTRIBUTES = ("colour", "geometry", "normal", "curvature")
ESTIMATORS = ("var", "std", "mean", "mean_ad", "median_ad", "cov", "qcd")
_RANGE = "0 to 1 (from −1 for curvature)"


@dataclass(frozen=True)
class PointSsim(Metric):
    """The similarity of a local statistic of one attribute, between each point and its partner."""

    name = "pointssim"
    summary = "PointSSIM: similarity of the local dispersion of luma, or of another attribute"
    values = (
        Value("score", "the lower of the two directions", _RANGE, "higher", headline=True),
        Value("ab", "pooled over the reference's points", _RANGE, "higher"),
        Value("ba", "pooled over the distorted cloud's points", _RANGE, "higher"),
    )
    passes = 4
    bytes_per_point = 80

    attribute: str = option("colour", "what is sampled around each point", choices=ATTRIBUTES)
    estimator: str = option("var", "the statistic of those samples", choices=ESTIMATORS)
    pooling: str = option("mean", "how similarities are pooled", choices=("mean", "mse", "rmse"))
    k: int = option(12, "neighbours, the point itself included", between=(3, MAX_NEIGHBOURS))
    radius: float | None = length_option(
        "of the quadric fit; by default 1% of the reference's size"
    )
    fit_k: int | None = option(
        None, "fit quadrics to this many neighbours, not to a ball", between=(6, MAX_NEIGHBOURS)
    )
    unit: float | None = unit_option()
    depth: int | None = option(None, "requantise both clouds to this many bits", between=(1, 32))
    source_depth: int | None = option(
        None, "their bits before that; by default from the reference's size", between=(1, 32)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.radius and self.fit_k:
            raise InputError("pointssim: radius and fit_k exclude each other; give one of them.")
        if (self.radius or self.fit_k) and not self.fits_quadrics:
            raise InputError(
                "pointssim: radius and fit_k serve only attribute=normal and attribute=curvature; "
                "use k to set the size of the neighbourhoods."
            )
        if self.source_depth and not self.depth:
            raise InputError("pointssim: source_depth needs depth, the bits to requantise to.")

    @property
    def fits_quadrics(self) -> bool:
        return self.attribute in ("normal", "curvature")

    async def measure(self, reference: CloudRef, distorted: CloudRef) -> Result:
        from pcqa_dist.metrics.pointssim.pooling import similarities

        if self.attribute == "colour":
            self.require_colour(reference, distorted)
        return await similarities(self, reference, distorted)
