"""`demo`: the whole pipeline on a small synthetic database."""

import itertools
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pcqa_dist.api.datasets import to_dataset
from pcqa_dist.api.distortions import MANIFEST, OccupiedError, distort
from pcqa_dist.api.request import Request
from pcqa_dist.api.scoring import run_rows
from pcqa_dist.engine.rows import Row
from pcqa_dist.io.paths import PathLike
from pcqa_dist.synthetic.surfaces import textured_surface

if TYPE_CHECKING:
    import xarray

STORE = "results.zarr"

_FOLDER = "pcqa-demo"
_CONTENTS = ("pebble", "boulder")
_POINTS = 20_000
# The surfaces span some 80 voxels, so they take milder settings than WPC's 1000.
_DISTORTIONS = (
    "octree:level=6",
    "octree:level=5",
    "gaussian-noise:geometry=0,colour=8",
    "gaussian-noise:geometry=0,colour=32",
    "gaussian-noise:geometry=0.5,colour=8",
    "gaussian-noise:geometry=2,colour=32",
)


def demo(folder: PathLike | None = None, **compute: Any) -> "xarray.Dataset":
    """Generate a small synthetic database, and score it into a store with the default set.

    Parameters
    ----------
    folder : path, optional
        Where the files go; none is ever replaced. By default ``pcqa-demo`` in the current folder,
        numbered if that holds something else, or a temporary folder if this one is read-only.
    **compute
        As for `score`.

    Returns
    -------
    xarray.Dataset
        As from `run`, with the paths in the attributes `manifest` and `store`.
    """
    place, rows = demo_rows(folder, **compute)
    return to_dataset(rows).assign_attrs(manifest=str(place / MANIFEST), store=str(place / STORE))


def demo_rows(folder: PathLike | None = None, **compute: Any) -> tuple[Path, list[Row]]:
    """`demo` as its folder and plain rows."""
    place = _generate_nearby() if folder is None else _generate(folder)
    return place, run_rows(place / MANIFEST, {}, Request.of(None, None, place / STORE), **compute)


def _generate(folder: PathLike) -> Path:
    references = [textured_surface(_POINTS, seed) for seed in range(len(_CONTENTS))]
    for reference, name in zip(references, _CONTENTS, strict=True):
        reference.name = name
    return distort(references, folder, distortions=_DISTORTIONS, steps=None).parent


def _generate_nearby() -> Path:
    if not os.access(".", os.W_OK):
        return _generate(tempfile.mkdtemp(prefix=f"{_FOLDER}-"))
    numbers = itertools.count(2)
    folder = Path(_FOLDER)
    while True:
        if not os.path.lexists(folder) or (folder / "references" / f"{_CONTENTS[0]}.ply").exists():
            with suppress(OccupiedError):
                return _generate(folder)
        folder = Path(f"{_FOLDER}-{next(numbers)}")
