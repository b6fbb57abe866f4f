"""The names of MPEG's values, and the PSNRs that follow from the errors."""

import math
from collections.abc import Iterator, Mapping

from pcqa_dist.metrics.base import Value

DIRECTIONS = {
    "": "the worse direction",
    "_ab": "reference to distorted",
    "_ba": "distorted to reference",
}
CHANNELS = {
    "ycbcr": ("y", "cb", "cr"),
    "rgb": ("red", "green", "blue"),
    "ycgco": ("ycgco_y", "ycgco_co", "ycgco_cg"),
}
# Each error, with the name of its PSNR.
_PSNR_OF = {"mse": "psnr", "hausdorff": "hausdorff_psnr"}
_HEADLINES = ("d1_psnr", "d2_psnr", "y_psnr", "yuv_psnr")
# Each quantity, with its peak (None: that of the geometry) and its errors.
_QUANTITIES: dict[str, tuple[str, float | None, tuple[str, ...]]] = {
    "d1": ("point-to-point distance", None, ("mse", "hausdorff")),
    "d2": ("point-to-plane distance", None, ("mse", "hausdorff")),
    "y": ("difference in Y", 1, ("mse",)),
    "cb": ("difference in Cb", 1, ("mse",)),
    "cr": ("difference in Cr", 1, ("mse",)),
    "red": ("difference in red", 255, ("mse", "hausdorff")),
    "green": ("difference in green", 255, ("mse", "hausdorff")),
    "blue": ("difference in blue", 255, ("mse", "hausdorff")),
    "ycgco_y": ("difference in Y of YCgCo-R", 255, ("mse",)),
    "ycgco_co": ("difference in Co of YCgCo-R", 511, ("mse",)),
    "ycgco_cg": ("difference in Cg of YCgCo-R", 511, ("mse",)),
    "reflectance": ("difference in reflectance", 65535, ("mse", "hausdorff")),
}


def _declare(suffix: str, direction: str) -> Iterator[Value]:
    def psnr(name: str, meaning: str) -> Value:
        headline = name + suffix in _HEADLINES
        return Value(name + suffix, f"{meaning}, {direction}", "dB, up to inf", "higher", headline)

    for quantity, (meaning, _, errors) in _QUANTITIES.items():
        for error in errors:
            text = f"{'mean' if error == 'mse' else 'largest'} squared {meaning}"
            yield Value(f"{quantity}_{error}{suffix}", f"{text}, {direction}", "0 to inf", "lower")
            yield psnr(f"{quantity}_{_PSNR_OF[error]}", f"PSNR of the {text}")
        if quantity == "cr":
            yield psnr("yuv_psnr", "6:1:1 mean of the PSNRs of Y, Cb and Cr")


VALUES = tuple(value for entry in DIRECTIONS.items() for value in _declare(*entry))


def values_from(
    forward: Mapping[str, float], backward: Mapping[str, float], peak: float
) -> dict[str, float]:
    """All values, in the order of `VALUES`, from each direction's errors such as `d1_mse`."""
    worse = {name: max(error, backward[name]) for name, error in forward.items()}
    found = {
        name + suffix: value
        for suffix, errors in zip(DIRECTIONS, (worse, forward, backward), strict=True)
        for name, value in _with_psnrs(errors, peak).items()
    }
    return {value.name: found[value.name] for value in VALUES if value.name in found}


def _with_psnrs(errors: Mapping[str, float], geometry_peak: float) -> dict[str, float]:
    values = dict(errors)
    for name, error in errors.items():
        quantity, _, kind = name.rpartition("_")
        peak = _QUANTITIES[quantity][1]
        power = 3 * geometry_peak**2 if peak is None else peak**2
        values[f"{quantity}_{_PSNR_OF[kind]}"] = (
            10 * math.log10(power / error) if error else math.inf
        )
    if "y_psnr" in values:
        values["yuv_psnr"] = (6 * values["y_psnr"] + values["cb_psnr"] + values["cr_psnr"]) / 8
    return values
