from typing import Any

import click

import pcqa_dist
from pcqa_dist.cli.options import compute_options, format_option
from pcqa_dist.cli.output import print_rows


@click.command("views")
@click.argument("reference")
@click.argument("distorted", required=False)
@click.option("-o", "--output", "folder", metavar="DIR", required=True, help="Where to write them.")
@click.option(
    "--views", type=click.Choice([12, 42, 162]), default=12, show_default=True, help="How many."
)
@click.option("--scale", type=float, help="Pixels per unit of length.  [default: as the metrics]")
@click.option("--grey", is_flag=True, help="The grey levels that are scored, in place of colour.")
@click.option("--overwrite", is_flag=True, help="Replace the views that the folder has.")
@format_option
@compute_options
def command(output_format: str, **options: Any) -> None:
    """Save the views that the projection metrics score, as PNG."""
    print_rows(pcqa_dist.save_views(**options), output_format)
