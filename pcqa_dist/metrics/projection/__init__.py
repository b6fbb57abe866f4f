"""Image metrics, averaged over views of the two clouds (Liu, Su, Duanmu, Liu and Wang, TVCG 2023).

The projection follows the paper's text. The image metrics follow their authors' programs.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pcqa_dist.metrics.base import Metric, Result, Value, option
from pcqa_dist.metrics.projection.cameras import VIEW_COUNTS, Cameras, frame
from pcqa_dist.metrics.stages import CloudRef, call, together

if TYPE_CHECKING:
    from pcqa_dist.metrics.projection.zbuffer import View


@dataclass(frozen=True)
class Projection(Metric):
    """What the metrics share: the options that decide the views, and the views themselves."""

    passes = 2.5
    bytes_per_task = 200_000_000  # z-buffers or image planes, as measured on a sparse cloud

    views: int = option(12, "directions to look from", choices=VIEW_COUNTS)
    scale: float | None = option(
        None,
        "pixels per unit of length; by default one pixel to two voxels or point spacings",
        between=(1e-40, 1e40),
    )

    async def render(
        self, reference: CloudRef, distorted: CloudRef, *, colour: bool = False
    ) -> tuple[Cameras, list["View"], list["View"]]:
        """The cameras, which depend on the reference alone, and their views of each cloud."""
        from pcqa_dist.metrics.projection.rendering import default_scale, render

        self.require_colour(reference, distorted)
        cameras = frame(reference, self.views, self.scale or await default_scale(reference))
        both = await together(*(render(cloud, cameras, colour) for cloud in (reference, distorted)))
        return cameras, both[0], both[1]

    async def compare(
        self, reference: CloudRef, distorted: CloudRef, image_metric: Any, *args: Any
    ) -> tuple[list[float], Result]:
        """`image_metric` for each view, and the columns that say how the views were made."""
        from pcqa_dist.metrics.projection.rendering import score_view

        cameras, originals, copies = await self.render(reference, distorted)
        pairs = zip(originals, copies, strict=True)
        scores = await together(*(call(score_view, image_metric, *pair, *args) for pair in pairs))
        dropped = max(view.dropped for view in copies)
        return scores, {"scale": cameras.scale, "side": cameras.side, "dropped": dropped}

    async def average(
        self, reference: CloudRef, distorted: CloudRef, image_metric: Any, *args: Any
    ) -> Result:
        scores, settings = await self.compare(reference, distorted, image_metric, *args)
        return {"score": _mean(scores), **settings}


def _mean(scores: list[float]) -> float:
    return math.fsum(scores) / len(scores) if scores else math.nan


def _score(meaning: str, span: str) -> tuple[Value]:
    return (Value("score", f"mean {meaning} of the views", span, "higher", headline=True),)


@dataclass(frozen=True)
class IwSsimP(Projection):
    name = "iw_ssim_p"
    summary = "IW-SSIMp: information-weighted structural similarity of projected views"
    values = _score("IW-SSIM", "0 to 1")

    async def measure(self, reference: CloudRef, distorted: CloudRef) -> Result:
        from pcqa_dist.metrics.projection.iw_ssim import iw_ssim

        return await self.average(reference, distorted, iw_ssim)


@dataclass(frozen=True)
class SsimP(Projection):
    name = "ssim_p"
    summary = "SSIMp: structural similarity of projected views"
    values = _score("SSIM", "-1 to 1")

    downsample: bool = option(False, "first shrink each view to a side of about 256 pixels")

    async def measure(self, reference: CloudRef, distorted: CloudRef) -> Result:
        from pcqa_dist.metrics.projection.images import ssim

        return await self.average(reference, distorted, ssim, self.downsample)


@dataclass(frozen=True)
class MsSsimP(Projection):
    name = "ms_ssim_p"
    summary = "MS-SSIMp: multi-scale structural similarity of projected views"
    values = _score("MS-SSIM", "0 to 1")

    async def measure(self, reference: CloudRef, distorted: CloudRef) -> Result:
        from pcqa_dist.metrics.projection.images import ms_ssim

        return await self.average(reference, distorted, ms_ssim)


@dataclass(frozen=True)
class VifpP(Projection):
    name = "vifp_p"
    summary = "VIFPp: pixel-domain visual information fidelity of projected views"
    values = _score("VIFP", "0 to about 1")

    async def measure(self, reference: CloudRef, distorted: CloudRef) -> Result:
        from pcqa_dist.metrics.projection.images import vifp

        scores, settings = await self.compare(reference, distorted, vifp)
        defined = [score for score in scores if not math.isnan(score)]
        return {"score": _mean(defined), **settings, "undefined_views": len(scores) - len(defined)}


@dataclass(frozen=True)
class PsnrP(Projection):
    name = "psnr_p"
    summary = "PSNRp: peak signal-to-noise ratio of projected views"
    values = _score("PSNR in dB", "0 to inf")

    async def measure(self, reference: CloudRef, distorted: CloudRef) -> Result:
        from pcqa_dist.metrics.projection.images import psnr

        return await self.average(reference, distorted, psnr)
