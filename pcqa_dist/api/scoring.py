"""`score` and `run`: from clouds to rows of results."""

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from pcqa_dist.api.arguments import several
from pcqa_dist.api.datasets import to_dataset
from pcqa_dist.api.naming import stimulus_names
from pcqa_dist.api.request import MetricsLike, Request
from pcqa_dist.api.stimuli import Stimulus, score_stimuli
from pcqa_dist.engine.inputs import CloudLike
from pcqa_dist.engine.rows import Row
from pcqa_dist.errors import InputError
from pcqa_dist.io.cloud import Cloud
from pcqa_dist.io.paths import PathLike, absolute

if TYPE_CHECKING:
    import xarray

    from pcqa_dist.api.models import ModelLike


def score(
    reference: CloudLike,
    distorted: CloudLike | Iterable[CloudLike],
    *,
    metrics: MetricsLike = None,
    model: "ModelLike | None" = None,
    store: PathLike | None = None,
    maps: bool = False,
    **compute: Any,
) -> "xarray.Dataset":
    """Score one or more distorted clouds against their reference.

    Parameters
    ----------
    reference : path, URL or Cloud
    distorted : one of those, or several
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
    request = Request.of(metrics, model, store, maps)
    return to_dataset(score_rows(reference, distorted, request, **compute))


def run(
    database: Any,
    store: PathLike | None = None,
    *,
    metrics: MetricsLike = None,
    model: "ModelLike | None" = None,
    maps: bool = False,
    scores: Any = None,
    split: str | Iterable[str] = (),
    content: str | Iterable[str] = (),
    distortion: str | Iterable[str] = (),
    overwrite: bool = False,
    **compute: Any,
) -> "xarray.Dataset":
    """Score a database. A rerun on the same store computes only what is missing or has changed.

    A pair that fails gets its reason in the variable `error`, and the others go on.

    Parameters
    ----------
    database : path, URL or DataFrame
        A manifest with the columns `reference` and `distorted`, the folder of a known database,
        or a folder with a `manifest.csv`.
    scores : path or paths, optional
        Files of subjective scores.
    split, content, distortion : str or list of str
        Score only these.
    overwrite : bool
        Replace the rows that the store has for other files of the same stimulus names.
    store, metrics, model, maps, **compute
        As for `score`.
    """
    request = Request.of(metrics, model, store, maps, overwrite)
    selection = {"scores": scores, "split": split, "content": content, "distortion": distortion}
    return to_dataset(run_rows(database, selection, request, **compute))


def score_rows(
    reference: CloudLike,
    distorted: CloudLike | Iterable[CloudLike],
    request: Request,
    **compute: Any,
) -> list[Row]:
    """`score` as plain rows, which spares the command line the import of xarray."""
    if not (clouds := several(distorted)):
        raise InputError("There is no distorted cloud; give at least one.")
    pairs = [{"reference": reference, "distorted": cloud} for cloud in clouds]
    typed = [_shown(pair, str) for pair in pairs]
    names = stimulus_names([files["distorted"] for files in typed])
    # A store is read from other folders too, so it gets the whole paths.
    stimuli = [
        Stimulus({"stimulus": name} | _shown(pair, absolute), **pair)
        for name, pair in zip(names, pairs, strict=True)
    ]
    rows = score_stimuli(stimuli, request, compute, listed=False)
    return [row | files for row, files in zip(rows, typed, strict=True)]


def run_rows(
    database: Any, selection: dict[str, Any], request: Request, **compute: Any
) -> list[Row]:
    """`run` as plain rows."""
    from pcqa_dist.databases import load_database

    rows = load_database(database, **selection)
    stimuli = [Stimulus(row, row["reference"], row["distorted"]) for row in rows]
    return score_stimuli(stimuli, request, compute, listed=True)


def _shown(pair: dict[str, CloudLike], spell: Callable[[str], str]) -> dict[str, str]:
    return {
        role: spell(os.fspath(cloud))
        if isinstance(cloud, str | os.PathLike)
        else (isinstance(cloud, Cloud) and cloud.name) or role
        for role, cloud in pair.items()
    }
