"""Per-point values as figures, 3D views and PLY files."""

import difflib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from pcqa_dist.engine.inputs import CloudInput, CloudLike
from pcqa_dist.errors import InputError
from pcqa_dist.io.atomic import replacing
from pcqa_dist.io.cloud import Cloud
from pcqa_dist.io.clouds import BLOCK_POINTS, open_cloud, write_ply
from pcqa_dist.reporting.maps.drawing import orientation
from pcqa_dist.reporting.maps.figure import Streamed, draw_maps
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
    maps: Any,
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
        By default the files that were scored. Needed if those were arrays, or have moved.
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
    streams = {title: _stream(cloud) for title, cloud in found.items()}
    return draw_maps(maps, names, streams, rotation, limits)


def map_3d(
    maps: Any,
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
    maps: Any,
    output: str | os.PathLike[str],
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
    if path.exists() and not (overwrite and path.is_file()):
        raise InputError(f"{output} already exists; name another file, or pass --overwrite.")
    with replacing(path) as draft:
        if suffix == ".ply":
            _write_fields(maps, draft, _choose(maps, values or list(maps)), **options)
        elif suffix == ".html":
            map_3d(maps, values, **options).write_html(draft)
        else:
            # Publishers refuse the Type 3 fonts that matplotlib embeds by default.
            with matplotlib.rc_context({"pdf.fonttype": 42}):
                map_figure(maps, values, **options).savefig(draft, dpi=300)
    return path


def _write_fields(maps: Any, path: Path, names: list[str], limits: Limits | None = None) -> None:
    scale, count = Sample.of(maps, names[:1]).scale(0, limits), maps.sizes["point"]
    # `write_ply` takes its fields whole, so they wait on disk, in the draft's temporary folder.
    fields = np.memmap(path.with_suffix(".fields"), np.float32, "w+", shape=(len(names), count))
    start = 0
    for _, values in blocks(maps, names):
        fields[:, start : start + values.shape[1]] = values
        start += values.shape[1]
    painted = (Cloud(xyz, scale.colours(values[0])) for xyz, values in blocks(maps, names[:1]))
    # With this prefix, CloudCompare loads a property as a scalar field without being asked.
    named = {f"scalar_{name}": field for name, field in zip(names, fields, strict=True)}
    write_ply(path, painted, fields=named, count=count)


def _choose(maps: Any, values: Names, most: int | None = None) -> list[str]:
    if not hasattr(maps, "data_vars") or not set("xyz") <= set(maps.coords):
        raise InputError("This is no map; give the Dataset from pcqa_dist.open_maps(store).")
    if not maps.sizes["point"]:
        raise InputError("The map has no points; select some.")
    present, metric = list(maps), maps.attrs.get("metric", "The map")
    asked = (
        [values] if isinstance(values, str) else values or (present if len(present) == 1 else [])
    )
    names = list(dict.fromkeys(name.removeprefix(f"{metric}.") for name in asked))
    for name in (name for name in names if name not in present):
        close = difflib.get_close_matches(name, present) or present
        raise InputError(f"{metric} has no per-point value {name!r}; try {', '.join(close)}.")
    if not names:
        raise InputError(f"{metric} has several values; name one of {', '.join(present)}.")
    if most and len(names) > most:
        raise InputError(f"{len(names)} values are too many for one figure; name at most {most}.")
    return names


def _find(cloud: CloudLike | None, role: str, maps: Any) -> CloudInput:
    if cloud is not None:
        return CloudInput.of(cloud, role, lasting=False)
    scored = maps.attrs.get(role, role)
    try:
        return CloudInput.of(scored, role, lasting=False)
    except InputError:
        raise InputError(
            f"{scored}: the {role} cloud is not a file that can be read from here; give it with "
            f"--{role} ({role}= in Python), or draw the map alone with --no-clouds (clouds=False)."
        ) from None


def _stream(cloud: CloudInput) -> Streamed:
    origin, every = cloud.origin, 1 + cloud.count() // SAMPLE_POINTS
    if isinstance(origin, Cloud):
        return Streamed(origin.xyz[::every], lambda: _slices(origin))
    if cloud.is_tiled:
        sample = np.vstack([block.xyz[::every].copy() for block in _tiles(origin)])
        return Streamed(sample, lambda: _tiles(origin))
    file = open_cloud(origin)
    (whole,) = file.split(file.count)
    survey = whole.survey(every)
    return Streamed(survey.sample, lambda: whole.blocks(file.settle([survey])))


def _slices(cloud: Cloud) -> Iterator[Cloud]:
    for start in range(0, len(cloud), BLOCK_POINTS):
        rows = slice(start, start + BLOCK_POINTS)
        yield Cloud(cloud.xyz[rows], None if cloud.rgb is None else cloud.rgb[rows])


def _tiles(path: str) -> Iterator[Cloud]:
    from pcqa_dist.engine.tiled import TiledCloud

    tiled = TiledCloud.open(path)
    count = int(tiled.starts[-1])
    for start in range(0, count, BLOCK_POINTS):
        points = tiled.read(start, min(start + BLOCK_POINTS, count))
        yield Cloud(points.xyz.repeat(points.counts, axis=0), points.members.get("rgb"))
