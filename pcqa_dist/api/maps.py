"""Per-point values as figures, 3D views and PLY files."""

import difflib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from xarray import Dataset

from pcqa_dist.api.arguments import require_new, several
from pcqa_dist.api.streams import stream
from pcqa_dist.engine.inputs import CloudInput, CloudLike
from pcqa_dist.errors import InputError
from pcqa_dist.io.atomic import replacing
from pcqa_dist.io.cloud import Cloud
from pcqa_dist.io.clouds import write_ply
from pcqa_dist.io.paths import PathLike
from pcqa_dist.reporting.maps.drawing import orientation
from pcqa_dist.reporting.maps.figure import draw_maps
from pcqa_dist.reporting.maps.interactive import scatter
from pcqa_dist.reporting.maps.values import SAMPLE_POINTS, Limits, Sample, blocks

Names = str | Sequence[str] | None

MOST_PANELS = 16
MOST_3D_POINTS = 5_000_000
_VIEWPOINT = ("azimuth", "elevation", "up")
_OPTIONS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys((".png", ".pdf", ".svg"), ("reference", "distorted", "clouds", *_VIEWPOINT)),
    ".html": ("points", *_VIEWPOINT),
    ".ply": (),
}


def map_figure(
    maps: Dataset,
    values: Names = None,
    *,
    reference: CloudLike | None = None,
    distorted: CloudLike | None = None,
    clouds: bool = True,
    azimuth: float = 0,
    elevation: float = 0,
    up: str = "y",
    limits: Limits | None = None,
) -> Figure:
    """Draw per-point values beside the reference and the distorted cloud.

    Parameters
    ----------
    maps : xarray.Dataset
        From `open_maps`, perhaps with variables of your own added.
    values : str or list of str, optional
        A panel is drawn for each. May be left out where `maps` has only one.
    reference, distorted : path or Cloud, optional
        By default the files that were scored. Needed if those were arrays, or have changed.
    clouds : bool
        False leaves out the two clouds.
    azimuth, elevation : float
        Where the observer is, in degrees: around the axis `up`, and above the ground.
    up : {"x", "y", "z"}
    limits : (low, high), optional
        The ends of the colour bar; by default the 1st and 99th percentile.
    """
    names, rotation = _choose(maps, values, MOST_PANELS), orientation(azimuth, elevation, up)
    given = {"reference": reference, "distorted": distorted} if clouds else {}
    found = {role.title(): _find(cloud, role, maps) for role, cloud in given.items()}
    streams = {title: stream(cloud) for title, cloud in found.items()}
    return draw_maps(maps, names, streams, rotation, limits)


def map_3d(
    maps: Dataset,
    value: Names = None,
    *,
    points: int = SAMPLE_POINTS,
    azimuth: float = 0,
    elevation: float = 0,
    up: str = "y",
    limits: Limits | None = None,
) -> Any:
    """One value as a plotly figure that can be turned and zoomed.

    A cloud of more than `points` points is thinned evenly. The rest is as for `map_figure`.
    """
    if not 1 <= points <= MOST_3D_POINTS:
        raise InputError(f"A 3D view cannot show {points} points; give 1 to {MOST_3D_POINTS}.")
    (name,) = _choose(maps, value, 1)
    return scatter(maps, name, points, orientation(azimuth, elevation, up), limits)


def save_map(
    maps: Dataset,
    output: PathLike,
    values: Names = None,
    *,
    overwrite: bool = False,
    **options: Any,
) -> Path:
    """Write a map in the form that the suffix of `output` names, and return the path.

    - ``.png``, ``.pdf``, ``.svg``: `map_figure`, with its `options`.
    - ``.html``: `map_3d`, with its `options`, as a page that works offline.
    - ``.ply``: every point, with `values` (by default all) as scalar fields for CloudCompare, and
      coloured by the first of them within the option `limits`.
    """
    path = Path(output).expanduser()
    suffix = path.suffix.lower()
    if suffix not in _OPTIONS:
        raise InputError(f"{output}: cannot hold a map; end the name in {', '.join(_OPTIONS)}.")
    if unused := sorted(options.keys() - {"limits", *_OPTIONS[suffix]}):
        raise InputError(f"{output}: {unused[0]} has no meaning for {suffix}; leave it out.")
    require_new(output, overwrite)
    with replacing(output, parents=True) as draft:
        if suffix == ".ply":
            _write_fields(maps, draft, _choose(maps, values or list(map(str, maps))), **options)
        elif suffix == ".html":
            map_3d(maps, values, **options).write_html(draft)
        else:
            map_figure(maps, values, **options).savefig(draft, dpi=300)
    return path


def _write_fields(
    maps: Dataset, path: Path, names: list[str], limits: Limits | None = None
) -> None:
    scale = Sample.of(maps, names[:1]).scale(0, limits)
    # With this prefix, CloudCompare loads a property as a scalar field without being asked.
    fields = [f"scalar_{name}" for name in names]
    painted = (
        (Cloud(xyz, scale.colours(values[0])), dict(zip(fields, values, strict=True)))
        for xyz, values in blocks(maps, names)
    )
    write_ply(path, painted, count=maps.sizes["point"])


def _choose(maps: Dataset, values: Names, most: int | None = None) -> list[str]:
    if not isinstance(maps, Dataset) or not set("xyz") <= set(maps.coords):
        raise InputError("This is no map; give the Dataset from pcqa_dist.open_maps(store).")
    if not maps.sizes["point"]:
        raise InputError("The map has no points; select some.")
    present, metric = list(map(str, maps)), maps.attrs.get("metric", "The map")
    asked = several(values) or (present if len(present) == 1 else [])
    names = list(dict.fromkeys(name.removeprefix(f"{metric}.") for name in asked))
    for name in (name for name in names if name not in present):
        if "." in name:
            raise InputError(f"{name} is not a value of {metric}; map one metric at a time.")
        close = difflib.get_close_matches(name, present) or present
        raise InputError(f"{metric} has no per-point value {name!r}; try {', '.join(close)}.")
    if not names:
        raise InputError(f"{metric} has several values; name one of {', '.join(present)}.")
    if most and len(names) > most:
        raise InputError(f"{len(names)} values are too many for one figure; name at most {most}.")
    return names


def _find(cloud: CloudLike | None, role: str, maps: Dataset) -> CloudInput:
    """The given cloud, or else the file that was scored, and no other that has its name."""
    if cloud is not None:
        return CloudInput.of(cloud, role, lasting=False)
    name = maps.attrs.get(role, role)
    with suppress(InputError):
        found = CloudInput.of(name, role, lasting=False)
        if found.key == maps.attrs.get(f"{role}_key"):
            return found
    raise InputError(
        f"{name}: the {role} cloud that was scored has moved or changed, or was no file; give it "
        f"with --{role} ({role}= in Python), or draw the map alone with --no-clouds (clouds=False)."
    )
