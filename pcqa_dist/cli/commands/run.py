from typing import Any

import click

from pcqa_dist.cli.options import (
    compute_options,
    format_option,
    maps_option,
    metric_options,
    repeatable,
    scores_option,
)
from pcqa_dist.cli.results import print_results


@click.command("run")
@click.argument("database")
@click.option("--store", metavar="DIR", required=True, help="The Zarr store for the results.")
@metric_options
@maps_option
@scores_option
@repeatable("--split", metavar="NAME", help="Score only this split")
@repeatable("--content", metavar="NAME", help="Score only this content")
@repeatable("--distortion", metavar="NAME", help="Score only this distortion")
@click.option(
    "--overwrite", is_flag=True, help="Replace stored rows that have these names but other files."
)
@format_option
@compute_options
def command(
    database: str,
    store: str,
    metrics: tuple[str, ...],
    model: str | None,
    maps: bool,
    scores: tuple[str, ...],
    split: tuple[str, ...],
    content: tuple[str, ...],
    distortion: tuple[str, ...],
    overwrite: bool,
    output_format: str,
    **compute: Any,
) -> None:
    """Score a database into a store, or resume doing so.

    DATABASE is a manifest with the columns reference and distorted, a folder with a manifest.csv,
    or the folder of a database that `pcqa databases` lists. A pair that fails is recorded with its
    reason, the others go on, and the exit status is 1.
    """
    from pcqa_dist.api.request import Request
    from pcqa_dist.api.scoring import run_rows

    selection = {
        "scores": scores or None,
        "split": split,
        "content": content,
        "distortion": distortion,
    }
    request = Request.of(metrics, model, store, maps, overwrite)
    print_results(run_rows(database, selection, request, **compute), output_format, brief=True)
