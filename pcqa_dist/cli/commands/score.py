from typing import Any

import click

from pcqa_dist.cli.options import (
    compute_options,
    format_option,
    maps_option,
    metric_options,
)
from pcqa_dist.cli.results import print_results


@click.command("score")
@click.argument("reference")
@click.argument("distorted", nargs=-1, required=True)
@metric_options
@click.option("--store", metavar="DIR", help="Keep the results in this Zarr store.")
@maps_option
@format_option
@compute_options
def command(
    reference: str,
    distorted: tuple[str, ...],
    metrics: tuple[str, ...],
    model: str | None,
    store: str | None,
    maps: bool,
    output_format: str,
    **compute: Any,
) -> None:
    """Score distorted clouds against their reference.

    REFERENCE is the original. Clouds may be PLY, LAS, LAZ, PCD, text or NumPy files. With neither
    -m nor --model, you get predicted_mos (1 to 5) and MPEG's D1, D2, Y and YUV PSNR.
    """
    from pcqa_dist.api.request import Request
    from pcqa_dist.api.scoring import score_rows

    rows = score_rows(reference, distorted, Request.of(metrics, model, store, maps), **compute)
    print_results(rows, output_format, brief=not metrics or "all" in metrics)
