"""Reading what a run has stored."""

from typing import TYPE_CHECKING, Any

from pcqa_dist.api.arguments import require_new
from pcqa_dist.api.datasets import to_dataset
from pcqa_dist.engine.journal import History
from pcqa_dist.engine.maps import open_map
from pcqa_dist.engine.rows import Row
from pcqa_dist.engine.store import read_history, read_rows
from pcqa_dist.errors import InputError
from pcqa_dist.io.export import write_rows
from pcqa_dist.io.names import some
from pcqa_dist.io.paths import PathLike, absolute

if TYPE_CHECKING:
    import xarray


def export(
    store: PathLike, output: PathLike | None = None, *, overwrite: bool = False
) -> "xarray.Dataset":
    """A store's results along `stimulus`, also written to `output` in the format of its suffix.

    An existing file is replaced only with `overwrite`.
    """
    return to_dataset(export_rows(store, output, overwrite=overwrite))


def export_rows(store: PathLike, output: PathLike | None, *, overwrite: bool) -> list[Row]:
    """`export` as plain rows."""
    rows = read_rows(store)
    if output is not None:
        require_new(output, overwrite)
        write_rows(rows, output)
    return rows


def open_maps(
    store: PathLike,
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
        Whose points the values belong to, for a metric that maps both; by default the reference's.
    """
    history = read_history(store)
    if all(result.get("maps") is None for result in history.results.values()):
        raise InputError(f"{store}: has no maps; run again with --maps.")
    stimulus, label, key = _find_result(history, store, stimulus, metric)
    groups = history.results[key]["maps"]
    if groups is None:
        raise InputError(f"{store}: has no maps of {label} for {stimulus}; run again with --maps.")
    if not groups:
        raise InputError(f"{label} has no per-point values; choose another metric.")
    # The reference first: on the distorted cloud's points, lost surface shows no error at all.
    sides = sorted({group["side"] for group in groups}, key=lambda name: name != "reference")
    side = _choose(store, "side", side or sides[0], sides)
    paths = [f"{absolute(store)}/_maps/{g['group']}" for g in groups if g["side"] == side]
    entry = history.entries[stimulus]
    names = {name: entry["carried"][name] for name in ("stimulus", "reference", "distorted")}
    # By these, a figure knows whether the files are still those that were scored.
    keys = dict(zip(("reference_key", "distorted_key"), entry["inputs"] or (), strict=True))
    return open_map(paths).assign_attrs(names | keys, metric=label, side=side)


def read_chunks(
    store: PathLike, stimulus: str | None = None, metric: str | None = None
) -> list[dict[str, Any]]:
    """The partial results that were pooled into a metric's values.

    Returns a dict for each pooling stage, whose `chunks` lists each chunk's reducer states. That of
    a mean is (sums, rounding errors of the sums, counts).
    """
    history = read_history(store)
    _, _, key = _find_result(history, store, stimulus, metric)
    journal, slot = history.origins[key]
    return journal.shelf("chunks").get(slot)[key]


def _find_result(
    history: History, store: PathLike, stimulus: str | None, metric: str | None
) -> tuple[str, str, str]:
    stimulus = _choose(store, "stimulus", stimulus, list(history.entries))
    keys = {
        label: asked["key"]
        for label, asked in history.entries[stimulus]["metrics"].items()
        if "values" in history.results.get(asked["key"], {})
    }
    label = _choose(store, "metric", metric, list(keys))
    return stimulus, label, keys[label]


def _choose(store: PathLike, kind: str, wanted: str | None, present: list[str]) -> str:
    if wanted in present or (wanted is None and len(present) == 1):
        return wanted or present[0]
    problem = f"has no {kind} {wanted!r}" if wanted else f"needs a {kind} to be named (--{kind})"
    raise InputError(f"{store}: {problem}; it has {some(present, 12) or 'none'}.")
