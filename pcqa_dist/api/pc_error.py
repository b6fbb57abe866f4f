"""`pc_error`: the metric `mpeg` with the options and the printed report of MPEG's program."""

import logging
import time
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from pcqa_dist.api.arguments import as_cloud
from pcqa_dist.api.normals import with_normals
from pcqa_dist.api.request import Request
from pcqa_dist.api.scoring import score_rows
from pcqa_dist.engine.inputs import CloudLike
from pcqa_dist.errors import InputError
from pcqa_dist.metrics.mpeg import DUPLICATES, PC_ERROR_TOLERANCE, TIED_COLOURS, Mpeg
from pcqa_dist.metrics.mpeg.values import CHANNELS

_log = logging.getLogger(__name__)

_SPACES = {0: "rgb", 1: "ycbcr", 8: "ycgco"}
# Each block's mark, the suffix of its values and its heading.
_BLOCKS = (
    ("1", "_ab", "1. Use infile1 (A) as reference, loop over A, use normals on B. (A->B)."),
    ("2", "_ba", "2. Use infile2 (B) as reference, loop over B, use normals on A. (B->A)."),
    ("F", "", "3. Final (symmetric)."),
)


def pc_error(
    file_a: CloudLike,
    file_b: CloudLike,
    *,
    input_norm: CloudLike | None = None,
    single_pass: bool = False,
    hausdorff: bool = False,
    color: bool = False,
    lidar: bool = False,
    resolution: float = 0,
    dropdups: int = 2,
    neighbors_proc: int = 1,
    average_normals: bool = True,
    mse_space: int = 1,
    **compute: Any,
) -> str:
    """Compare two clouds as MPEG's pc_error 0.14.2 does, and return the text that it would print.

    For the same values as numbers, use `score` with the metric `mpeg`.

    Parameters
    ----------
    file_a, file_b : path, URL or Cloud
        The reference and the distorted cloud.
    input_norm : path, URL or Cloud, optional
        The reference's positions with normals. Without normals here or in `file_a`, there is no D2.
    single_pass : bool
        Report only the direction from A to B.
    hausdorff, color, lidar : bool
        Also report the largest errors, those of colour and those of reflectance.
    resolution : float
        The peak of the geometric PSNRs; 0 for the largest distance between neighbours in A.
    dropdups : {0, 1, 2}
        Keep coincident points, take the first or merge them.
    neighbors_proc : {0, 1, 2, 3, 4}
        The colour of tied neighbours: first, mean, weighted mean, closest or furthest.
    average_normals : bool
        Use all tied neighbours for D2.
    mse_space : {0, 1, 8}
        RGB, YCbCr or YCgCo-R.
    **compute
        As for `score`.
    """
    started = time.perf_counter()
    if not resolution >= 0:
        raise InputError(f"--resolution={resolution:g} is not allowed; give a peak, or 0 for A's.")
    metric = Mpeg(
        peak=resolution or None,
        peak_from="spacing",
        normals="file",
        average_normals=average_normals,
        colour=color,
        colour_space=_choice("mseSpace", mse_space, _SPACES),
        colour_hausdorff=hausdorff,
        reflectance=lidar,
        duplicates=_choice("dropdups", dropdups, dict(enumerate(DUPLICATES))),
        tied_colour=_choice("neighborsProc", neighbors_proc, dict(enumerate(TIED_COLOURS))),
        tie_tolerance=PC_ERROR_TOLERANCE,
    )
    if input_norm and input_norm != file_a:
        file_a = with_normals(as_cloud(file_a), as_cloud(input_norm))
    (row,) = score_rows(file_a, file_b, Request.of(metric, None), **compute)
    values = {name.removeprefix("mpeg."): value for name, value in row.items()}
    if input_norm and values["normals"] == "none":
        _log.warning("%s has no usable normals, so D2 is left out.", row["reference"])
    for name, wanted in (("colour", color), ("reflectance", lidar)):
        if wanted and not values[name]:
            _log.warning("The %s errors are left out, since a cloud has no %s.", name, name)
    lines = [*_preamble(values, resolution)]
    for mark, suffix, heading in _BLOCKS[: 1 if single_pass else None]:
        lines.append(heading)
        lines += [
            f"{label}: {values[name + suffix]:.9g}"
            for label, name in _labels(mark, metric.colour_space)
            if name + suffix in values and (hausdorff or "hausdorff" not in name)
        ]
    elapsed = time.perf_counter() - started
    lines.append(
        f"Job done! {elapsed:.3f} seconds elapsed (including the time to load the point clouds)."
    )
    return "\n".join(lines)


def _choice(flag: str, number: int, meanings: Mapping[int, str]) -> str:
    if number not in meanings:
        allowed = ", ".join(f"{key} ({meaning})" for key, meaning in meanings.items())
        raise InputError(f"--{flag}={number} is not allowed; give one of {allowed}.")
    return meanings[number]


def _preamble(values: Mapping[str, Any], resolution: float) -> Iterator[str]:
    sizes = values["reference_points"], values["distorted_points"]
    yield f"infile1:        {values['reference']}"
    yield f"infile2:        {values['distorted']}"
    yield ""
    if resolution:
        yield f"Imported intrinsic resoluiton: {resolution:.9g}"  # sic: scripts look for it
    yield f"Peak distance for PSNR: {values['peak']:.9g}"
    yield (
        "Point cloud sizes for org version, dec version, and the scaling ratio: "
        f"{sizes[0]}, {sizes[1]}, {np.float32(sizes[1] / sizes[0]):.9g}"
    )
    yield ""


def _labels(mark: str, space: str) -> Iterator[tuple[str, str]]:
    """The label of each line that a block may have, with the name of its value."""
    geometry = (("p2point", "d1"), ("p2plane", "d2"))
    for kind, quantity in geometry:
        yield f"   mse{mark}      ({kind})", f"{quantity}_mse"
        yield f"   mse{mark},PSNR ({kind})", f"{quantity}_psnr"
    for kind, quantity in geometry:
        yield f"   h.       {mark.replace('F', ' ')}({kind})", f"{quantity}_hausdorff"
        yield f"   h.,PSNR  {mark.replace('F', ' ')}({kind})", f"{quantity}_hausdorff_psnr"
    for prefix, channels, names in (
        ("   ", CHANNELS[space], ("mse", "psnr")),
        (" h.", CHANNELS["rgb"], ("hausdorff", "hausdorff_psnr")),
    ):
        for word, name in zip(("    ", "PSNR"), names, strict=True):
            for number, channel in enumerate(channels):
                yield f"{prefix}c[{number}],{word}{mark}         ", f"{channel}_{name}"
    yield f"   r,       {mark}         ", "reflectance_mse"
    yield f"   r,PSNR   {mark}         ", "reflectance_psnr"
    yield f" h.r,       {mark}         ", "reflectance_hausdorff"
    yield f" h.r,PSNR   {mark}         ", "reflectance_hausdorff_psnr"
