"""PCM_RR without the reference at hand: saving its features, and scoring against them."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from pcqa_dist.api.datasets import to_dataset
from pcqa_dist.api.request import Request
from pcqa_dist.api.scoring import score_rows
from pcqa_dist.engine.inputs import CloudLike
from pcqa_dist.engine.rows import Row
from pcqa_dist.io.cloud import Cloud
from pcqa_dist.io.paths import PathLike
from pcqa_dist.io.reduced_reference import (
    check_destination,
    read_reduced_reference,
    write_reduced_reference,
)
from pcqa_dist.metrics.pcm_rr.reduced import AgainstSummary, Summarise

if TYPE_CHECKING:
    import xarray


def save_pcm_rr(
    reference: CloudLike,
    path: PathLike,
    *,
    normals: str | None = None,
    unit: float | None = None,
    origin: str | None = None,
    **compute: Any,
) -> None:
    """Save a reference's PCM_RR features, for `score_pcm_rr`.

    Parameters
    ----------
    reference : path, URL or Cloud
    path : path
        The JSON file to write. It replaces earlier features, but no other file.
    normals, unit, origin : optional
        The options of the metric `pcm_rr`.
    **compute
        As for `score`.
    """
    request = Request.of(Summarise(normals=normals, unit=unit, origin=origin), None)
    check_destination(path)
    (row,) = score_rows(reference, reference, request, **compute)
    write_reduced_reference(path, row["pcm_rr.summary"])


def score_pcm_rr(
    features: PathLike,
    distorted: CloudLike | Iterable[CloudLike],
    *,
    store: PathLike | None = None,
    **compute: Any,
) -> "xarray.Dataset":
    """Score distorted clouds with PCM_RR against the saved features of their reference.

    Parameters
    ----------
    features : path or URL
        A file from `save_pcm_rr`.
    distorted, store, **compute
        As for `score`.

    Returns
    -------
    xarray.Dataset
        What `score` gives for the metric `pcm_rr` with the reference itself.
    """
    return to_dataset(pcm_rr_rows(features, distorted, store, **compute))


def pcm_rr_rows(
    features: PathLike,
    distorted: CloudLike | Iterable[CloudLike],
    store: PathLike | None,
    **compute: Any,
) -> list[Row]:
    """`score_pcm_rr` as plain rows."""
    metric = AgainstSummary(reduced=read_reduced_reference(features, AgainstSummary.version))
    # The engine scores pairs, so a single point lends the features their place and name.
    stand_in = Cloud(np.zeros((1, 3)), name=os.fspath(features))
    return score_rows(stand_in, distorted, Request.of(metric, None, store), **compute)
