"""Reading what a run has stored, and tiling clouds for later runs."""

import os
from typing import TYPE_CHECKING, Any

from pcqa_dist.engine import folders, tiled
from pcqa_dist.engine.executors import open_executor
from pcqa_dist.engine.inputs import CloudInput, require_unchanged
from pcqa_dist.engine.journal import History
from pcqa_dist.engine.locations import absolute
from pcqa_dist.engine.maps import open_map
from pcqa_dist.engine.progress import progress_bar
from pcqa_dist.engine.rows import Row
from pcqa_dist.engine.scratch import TILING_DISK_BYTES, require_room
from pcqa_dist.engine.store import read_history, read_rows
from pcqa_dist.errors import InputError

if TYPE_CHECKING:
    import xarray

StorePath = str | os.PathLike[str]


def export(store: StorePath, output: StorePath | None = None) -> "xarray.Dataset":
    """A store's results along `stimulus`, also written to `output` in the format of its suffix."""
    from pcqa_dist.api.tables import to_dataset

    return to_dataset(export_rows(store, output))


def export_rows(store: StorePath, output: StorePath | None = None) -> list[Row]:
    """`export` as plain rows."""
    rows = read_rows(store)
    if output is not None:
        from pcqa_dist.io.export import write_rows

        write_rows(rows, output)
    return rows


def open_maps(
    store: StorePath,
    stimulus: str | None = None,
    metric: str | None = None,
    *,
    side: str | None = None,
) -> "xarray.Dataset":
    """A metric's per-point values, as lazy Dask arrays along `point`, with coordinates x, y, z.

    Coincident points count as one.

    Parameters
    ----------
    stimulus, metric : str, optional
        May be left out where the store has only one. `metric` is the prefix of its columns.
    side : {"reference", "distorted"}, optional
        Whose points the values belong to, for a metric that maps both; by default the first.
    """
    history = read_history(store)
    stimulus, label, key = _find_result(history, store, stimulus, metric)
    groups = history.results[key]["maps"]
    if groups is None:
        raise InputError(f"{store}: has no maps of {label} for {stimulus}; run again with --maps.")
    if not groups:
        raise InputError(f"{label} has no per-point values; choose another metric.")
    side = _choose(store, "side", side or groups[0]["side"], [group["side"] for group in groups])
    paths = [f"{absolute(store)}/_maps/{g['group']}" for g in groups if g["side"] == side]
    carried = history.entries[stimulus]["carried"]
    names = {name: carried[name] for name in ("stimulus", "reference", "distorted")}
    return open_map(paths).assign_attrs(names, metric=label, side=side)


def read_chunks(
    store: StorePath, stimulus: str | None = None, metric: str | None = None
) -> list[dict[str, Any]]:
    """The partial results that were pooled into a metric's values.

    Returns a dict for each pooling stage, whose `chunks` lists each chunk's reducer states. That of
    a mean is (sums, rounding errors of the sums, counts).
    """
    history = read_history(store)
    _, _, key = _find_result(history, store, stimulus, metric)
    journal, slot = history.origins[key]
    return journal.shelf("chunks").get(slot)[key]


def tile(cloud: StorePath, output: StorePath, **compute: Any) -> str:
    """Order a cloud of any size into a Zarr folder, which then serves wherever its file does.

    That spares later runs the tiling. Run again, it finishes an interrupted tiling of the file.
    `compute` is as for `score`. Returns the folder's path.
    """
    from pcqa_dist.engine.tiling import Tiler

    source, path = CloudInput.of(cloud, "cloud", True), absolute(output)
    if source.is_tiled:
        raise InputError(f"{source.name}: is tiled already; use it as it is.")
    if folders.group_attributes(path).get("source") != source.key:
        folders.require_vacant(path, f"a tiling of {source.name} as it is now")
    require_room(path, TILING_DISK_BYTES * source.count())
    with open_executor(**compute) as executor, progress_bar("Tiling", 1) as advance:
        folders.make_group(path, tiled.FORMAT | {"source": source.key})
        executor.check_access([source.name], [path])
        tiler = Tiler(path, source.name, executor, advance)
        if not tiler.is_done():
            tiler.tile_file(source.name)
    require_unchanged(source.name, source.key)
    return path


def _find_result(
    history: History, store: StorePath, stimulus: str | None, metric: str | None
) -> tuple[str, str, str]:
    stimulus = _choose(store, "stimulus", stimulus, list(history.entries))
    keys = {
        label: asked["key"]
        for label, asked in history.entries[stimulus]["metrics"].items()
        if "values" in history.results.get(asked["key"], {})
    }
    label = _choose(store, "metric", metric, list(keys))
    return stimulus, label, keys[label]


def _choose(store: StorePath, kind: str, wanted: str | None, present: list[str]) -> str:
    if wanted in present or (wanted is None and len(present) == 1):
        return wanted or present[0]
    listed = ", ".join(present[:12]) + (", ..." if len(present) > 12 else "") or "none"
    problem = f"has no {kind} {wanted!r}" if wanted else f"needs a {kind} to be named"
    raise InputError(f"{store}: {problem}; it has {listed}.")
