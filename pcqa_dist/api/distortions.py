"""`distort`: from references to a database of distorted clouds."""

import logging
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from pcqa_dist.api.arguments import as_cloud, output_folder, require_whole, several
from pcqa_dist.databases.files import unique_names
from pcqa_dist.errors import InputError
from pcqa_dist.io.cloud import Cloud
from pcqa_dist.io.clouds import open_cloud, read_cloud, write_ply
from pcqa_dist.io.export import format_rows, write_rows
from pcqa_dist.io.names import name_key, stem
from pcqa_dist.io.paths import PathLike
from pcqa_dist.synthetic.distortions import Distortion
from pcqa_dist.synthetic.grid import WPC_STEPS, prepare
from pcqa_dist.synthetic.requests import parse_distortions

MANIFEST = "manifest.csv"

_log = logging.getLogger(__name__)


class OccupiedError(InputError):
    """A file that we would write exists with other content."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} exists with other content, and is kept; choose another folder.")


def distort(
    references: Cloud | PathLike | Iterable[Cloud | PathLike],
    output: PathLike,
    *,
    distortions: str | Iterable[str] | None = None,
    steps: int | None = WPC_STEPS,
    seed: int = 0,
) -> Path:
    """Write prepared references, distorted versions of them, and a manifest for `run`.

    No file is ever replaced. One that already holds the right content is left alone, so the same
    call can be repeated, and finishes an interrupted one.

    Parameters
    ----------
    references : path, URL or Cloud, or a sequence of them
    output : path
        A local folder.
    distortions : list of str, optional
        Each `octree`, `gaussian-noise`, `colour-noise` or `random-downsampling`, perhaps with
        options as in ``"gaussian-noise:geometry=2,colour=16"``, or the set `wpc` or `sjtu`. By
        default, all four at their usual strengths.
    steps : int or None
        Each reference is first fitted into a grid with this many steps along its longest side.
        None keeps its coordinates. Duplicates are merged in both cases.
    seed : int
        The same points and seed give the same files, in whatever order the rows come.

    Returns
    -------
    Path
        The manifest.
    """
    chosen = parse_distortions(distortions)
    folder, sources = output_folder(output), several(references)
    require_whole("seed", seed, 0)
    if steps is not None:
        require_whole("steps", steps, 1, 2**32)
    contents = _content_names(sources)
    rows = {name: [_row(name, kind, seed) for kind in chosen] for name in contents}
    table = [row for name in contents for row in rows[name]]
    manifest = folder / MANIFEST
    if os.path.lexists(manifest) and not (
        manifest.is_file() and manifest.read_bytes() == format_rows(table, "csv").encode()
    ):
        raise OccupiedError(manifest)
    for name, source in zip(contents, sources, strict=True):
        reference = _prepared(source, name, chosen, steps)
        _write_once(folder / rows[name][0]["reference"], reference)
        for distortion, row in zip(chosen, rows[name], strict=True):
            _write_once(folder / row["distorted"], distortion.apply(reference, seed))
        _log.info("%s: %s points; distorted versions: %d", name, f"{len(reference):,}", len(chosen))
    if not manifest.exists():
        write_rows(table, manifest)
    return manifest


def _content_names(sources: list[Any]) -> list[str]:
    """A name for each reference that is safe in a file's name. Bad files fail here, at once."""
    if not sources:
        raise InputError("There is no reference; give at least one cloud.")
    given = []
    for number, source in enumerate(sources, start=1):
        if isinstance(source, Cloud):
            given.append(stem(source.name or f"cloud-{number}"))
        elif isinstance(source, str | os.PathLike):
            given.append(open_cloud(source).name)
        else:
            raise InputError(
                f"A reference is a {type(source).__name__}; give a path or Cloud(xyz, rgb)."
            )
    names = [re.sub(r"[^\w.-]+", "_", name).strip("._-") or "cloud" for name in unique_names(given)]
    seen: dict[str, str] = {}
    for name, source in zip(names, given, strict=True):
        if (key := name_key(name)) in seen:
            raise InputError(f"{seen[key]} and {source} would both be {name}; rename or drop one.")
        seen[key] = source
    return names


def _row(content: str, distortion: Distortion, seed: int) -> dict[str, str]:
    stimulus = f"{content}_{distortion.label}"
    # As text, so that no table takes them for scores.
    settings = " ".join(f"{key}={value}" for key, value in distortion.options.items())
    return {
        "stimulus": stimulus,
        "reference": f"references/{content}.ply",
        "distorted": f"distorted/{stimulus}.ply",
        "content": content,
        "distortion": distortion.name,
        "settings": f"{settings} seed={seed}",
    }


def _prepared(
    source: Cloud | PathLike, content: str, chosen: list[Distortion], steps: int | None
) -> Cloud:
    cloud = as_cloud(source)
    name = cloud.name or content
    if cloud.rgb is None and any(distortion.needs_colour for distortion in chosen):
        raise InputError(
            f"{name} has no colour to distort; choose from the distortions octree, "
            "random-downsampling and gaussian-noise:colour=0."
        )
    return prepare(Cloud.unchecked(cloud.xyz, cloud.rgb, name=name), steps)


def _write_once(path: Path, cloud: Cloud) -> None:
    if os.path.lexists(path):
        if not _holds(path, cloud):
            raise OccupiedError(path)
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{path.parent} cannot be made: {error.strerror}; choose another folder."
        ) from None
    write_ply(path, cloud)


def _holds(path: Path, cloud: Cloud) -> bool:
    try:
        found = read_cloud(path)
    except InputError:
        return False
    return np.array_equal(found.xyz, cloud.xyz) and np.array_equal(found.rgb, cloud.rgb)  # type: ignore[arg-type]
