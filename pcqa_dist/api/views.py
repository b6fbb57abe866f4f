"""The views that the projection metrics score, as arrays or PNG files."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pcqa_dist.api.arguments import output_folder
from pcqa_dist.api.request import Request
from pcqa_dist.api.scoring import score_rows
from pcqa_dist.engine.inputs import CloudLike
from pcqa_dist.engine.rows import Row
from pcqa_dist.errors import InputError
from pcqa_dist.io.atomic import replacing
from pcqa_dist.io.paths import PathLike
from pcqa_dist.metrics.base import Result
from pcqa_dist.metrics.projection import Projection
from pcqa_dist.metrics.projection.cameras import Cameras, directions
from pcqa_dist.metrics.stages import CloudRef

if TYPE_CHECKING:
    import xarray

_ROLES = ("reference", "distorted")


@dataclass(frozen=True)
class _Views(Projection):
    """Goes through the engine as the metrics do, but returns the pictures."""

    name = "views"

    colour: bool = True

    async def measure(self, reference: CloudRef, distorted: CloudRef) -> Result:
        return {"rendered": await self.render(reference, distorted, colour=self.colour)}


def render_views(
    reference: CloudLike,
    distorted: CloudLike | None = None,
    *,
    views: int = 12,
    scale: float | None = None,
    grey: bool = False,
    **compute: Any,
) -> "xarray.Dataset":
    """The views that `iw_ssim_p` and its peers compare.

    Parameters
    ----------
    reference, distorted : path, URL or Cloud
        The reference decides the centre and the canvas for both.
    views, scale
        The metrics' options of those names.
    grey : bool
        The grey levels that are scored, in place of the colours that they come from.
    **compute
        As for `score`.

    Returns
    -------
    xarray.Dataset
        `reference` and `distorted`, uint8 along (view, row, column, channel), without `channel` if
        grey; `dropped`, the distorted points that missed each canvas; and each view's direction.
    """
    import xarray

    cameras, rendered = _render(reference, distorted, views, scale, grey, compute)
    dimensions = ("view", "row", "column", "channel")[: 3 if grey else 4]
    variables: dict[str, Any] = {
        role: (dimensions, np.stack([view.pixels() for view in own]))
        for role, own in rendered.items()
    }
    if distorted is not None:
        variables["dropped"] = "view", [view.dropped for view in rendered["distorted"]]
    towards = {
        axis: ("view", along) for axis, along in zip("xyz", directions(views).T, strict=True)
    }
    facts = {"scale": cameras.scale, "side": cameras.side, "centre": cameras.centre}
    return xarray.Dataset(variables, {"view": np.arange(views), **towards}, facts)


def save_views(
    reference: CloudLike,
    distorted: CloudLike | None,
    folder: PathLike,
    *,
    views: int = 12,
    scale: float | None = None,
    grey: bool = False,
    overwrite: bool = False,
    **compute: Any,
) -> list[Row]:
    """Write `render_views` as ``reference-000.png`` and so on, and return a row for each file."""
    from PIL import Image

    folder = output_folder(folder)
    earlier = [path for role in _ROLES for path in folder.glob(f"{role}-[0-9][0-9][0-9].png")]
    if earlier and not overwrite:
        raise InputError(f"{folder} already has views; name another folder, or pass --overwrite.")
    cameras, rendered = _render(reference, distorted, views, scale, grey, compute)
    for path in earlier:  # any that stayed would pass for views of these clouds
        path.unlink()
    rows = []
    for role, own in rendered.items():
        for number, (view, direction) in enumerate(zip(own, directions(views), strict=True)):
            path = folder / f"{role}-{number:03d}.png"
            with replacing(path, parents=True) as draft:
                Image.fromarray(view.pixels()).save(draft)
            towards = dict(zip("xyz", direction.tolist(), strict=True))
            facts = {"scale": cameras.scale, "side": cameras.side, "dropped": view.dropped}
            rows.append({"file": str(path), **towards, **facts})
    return rows


def _render(
    reference: CloudLike,
    distorted: CloudLike | None,
    views: int,
    scale: float | None,
    grey: bool,
    compute: dict[str, Any],
) -> tuple[Cameras, dict[str, Any]]:
    request = Request.of(_Views(views=views, scale=scale, colour=not grey), None)
    (row,) = score_rows(
        reference, [reference if distorted is None else distorted], request, **compute
    )
    cameras, *both = row["views.rendered"]
    return cameras, dict(zip(_ROLES[: 1 if distorted is None else 2], both, strict=False))
