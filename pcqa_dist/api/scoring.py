"""`score` and `run`: from clouds to rows of results."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from pcqa_dist.api.request import MetricsLike, Request
from pcqa_dist.api.stimuli import Stimulus, score_stimuli
from pcqa_dist.databases.files import unique_names
from pcqa_dist.engine.inputs import CloudLike
from pcqa_dist.engine.rows import Row
from pcqa_dist.errors import InputError
from pcqa_dist.io.cloud import Cloud

if TYPE_CHECKING:
    import xarray

StorePath = str | os.PathLike[str]


def score(
    reference: CloudLike,
    distorted: CloudLike | Sequence[CloudLike],
    *,
    metrics: MetricsLike = None,
    model: Any = None,
    store: StorePath | None = None,
    maps: bool = False,
    **compute: Any,
) -> "xarray.Dataset":
    """Score one or more distorted clouds against their reference.

    Parameters
    ----------
    reference : path, URL or Cloud
    distorted : one of those, or a sequence of them
    metrics : list of str, optional
        Each `name` or `name:option=value,...`, or `all`. With neither `metrics` nor `model`, the
        result has `predicted_mos` and MPEG's PSNRs.
    model : str, optional
        The model that gives `predicted_mos`. The metrics that it needs are added.
    store : path or URL, optional
        A Zarr store that keeps the results, and spares computing those that it has.
    maps : bool
        Keep per-point values in the store too, for `open_maps`.
    **compute
        `workers` (cores in all), `memory_limit` (in all, such as "8GB"), `chunk_points`, `scratch`,
        and `client` or `scheduler`. Without those two, the work goes to the current Dask client if
        there is one, and otherwise to threads of this process. None of them changes a value.

    Returns
    -------
    xarray.Dataset
        A variable per column, along `stimulus`. If only some pairs failed, `error` says why.

    Raises
    ------
    InputError
        If a file is missing, or no pair can be scored.
    """
    from pcqa_dist.api.tables import to_dataset

    request = Request.of(metrics, model, store, maps)
    return to_dataset(score_rows(reference, distorted, request, **compute))


def run(
    database: Any,
    store: StorePath | None = None,
    *,
    metrics: MetricsLike = None,
    model: Any = None,
    maps: bool = False,
    scores: Any = None,
    split: str | Iterable[str] = (),
    content: str | Iterable[str] = (),
    distortion: str | Iterable[str] = (),
    **compute: Any,
) -> "xarray.Dataset":
    """Score a database. A rerun on the same store computes only what is missing or has changed.

    A pair that fails gets its reason in the variable `error`, and the others go on.

    Parameters
    ----------
    database : path, URL or DataFrame
        A manifest with the columns `reference` and `distorted`, or the folder of a known database.
    scores : path or paths, optional
        Files of subjective scores.
    split, content, distortion : str or list of str
        Score only these.
    store, metrics, model, maps, **compute
        As for `score`.
    """
    from pcqa_dist.api.tables import to_dataset

    request = Request.of(metrics, model, store, maps)
    selection = {"scores": scores, "split": split, "content": content, "distortion": distortion}
    return to_dataset(run_rows(database, selection, request, **compute))


def score_rows(
    reference: CloudLike,
    distorted: CloudLike | Sequence[CloudLike],
    request: Request,
    **compute: Any,
) -> list[Row]:
    """`score` as plain rows, which spares the command line the import of xarray."""
    clouds = list(distorted) if isinstance(distorted, list | tuple) else [distorted]
    if not clouds:
        raise InputError("There is no distorted cloud; give at least one.")
    shown = [_shown(cloud, "distorted") for cloud in clouds]
    stimuli = [
        Stimulus(
            {"stimulus": name, "reference": _shown(reference, "reference"), "distorted": text},
            reference,
            cloud,
        )
        for name, text, cloud in zip(_stimulus_names(shown), shown, clouds, strict=True)
    ]
    return score_stimuli(stimuli, request, compute, strict=True)


def run_rows(
    database: Any, selection: dict[str, Any], request: Request, **compute: Any
) -> list[Row]:
    """`run` as plain rows."""
    from pcqa_dist.databases import load_database

    rows = load_database(database, **selection)
    stimuli = [Stimulus(row, row["reference"], row["distorted"]) for row in rows]
    return score_stimuli(stimuli, request, compute, strict=False)


def _shown(cloud: Any, role: str) -> str:
    if isinstance(cloud, Cloud):
        return cloud.name or role
    return os.fspath(cloud) if isinstance(cloud, str | os.PathLike) else role


def _stimulus_names(paths: list[str]) -> list[str]:
    """The names that a manifest would give; clouds that still share one are numbered."""
    names = unique_names(paths)
    counts = Counter(names)
    return [f"{name}-{n}" if counts[name] > 1 else name for n, name in enumerate(names, start=1)]
