from typing import Any

import click

from pcqa_dist.cli.options import compute_options, format_option, metric_options
from pcqa_dist.cli.results import print_results


@click.command("run")
@click.argument("database")
@click.option("--store", metavar="DIR", required=True, help="The Zarr store for the results.")
@metric_options
@click.option("--maps", is_flag=True, help="Keep per-point values in the store too.")
@click.option("--scores", metavar="FILE", multiple=True, help="A file of subjective scores.")
@click.option("--split", metavar="NAME", multiple=True, help="Score only this split.")
@click.option("--content", metavar="NAME", multiple=True, help="Score only this content.")
@click.option("--distortion", metavar="NAME", multiple=True, help="Score only this distortion.")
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
    output_format: str,
    **compute: Any,
) -> None:
    """Score a database into a store, or resume doing so.

    DATABASE is a manifest with the columns reference and distorted, or the folder of a database
    that `pcqa databases` lists. A pair that fails is recorded with its reason, the others go on,
    and the exit status is 1.
    """
    from pcqa_dist.api.scoring import Request, run_rows

    selection = {
        "scores": scores or None,
        "split": split,
        "content": content,
        "distortion": distortion,
    }
    rows = run_rows(database, selection, Request.of(metrics, model, store, maps), **compute)
    print_results(rows, output_format, brief=True)
