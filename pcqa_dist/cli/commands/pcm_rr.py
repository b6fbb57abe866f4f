from typing import Any

import click

import pcqa_dist
from pcqa_dist.cli.options import compute_options, format_option
from pcqa_dist.cli.results import print_results


@click.group("pcm-rr")
def command() -> None:
    """Score with PCM_RR where the reference is not at hand."""


@command.command()
@click.argument("reference")
@click.argument("features")
@click.option(
    "--normals",
    type=click.Choice(["file", "estimated"]),
    help="Save for one source of normals only.  [default: both, if REFERENCE has normals]",
)
@click.option("--unit", type=float, help="The length of a voxel.  [default: from REFERENCE]")
@click.option(
    "--origin",
    type=click.Choice(["zero", "box"]),
    help="Where the grid starts.  [default: zero for voxel clouds]",
)
@compute_options
def save(reference: str, features: str, **options: Any) -> None:
    """Save the features of REFERENCE in the small JSON file FEATURES."""
    pcqa_dist.save_pcm_rr(reference, features, **options)
    click.echo(features)


@command.command()
@click.argument("features")
@click.argument("distorted", nargs=-1, required=True)
@click.option("--store", metavar="DIR", help="Keep the results in this Zarr store.")
@format_option
@compute_options
def score(
    features: str, distorted: tuple[str, ...], store: str | None, output_format: str, **compute: Any
) -> None:
    """Score clouds against their reference's FEATURES."""
    from pcqa_dist.api.pcm_rr import pcm_rr_rows

    print_results(pcm_rr_rows(features, distorted, store, **compute), output_format, brief=False)
