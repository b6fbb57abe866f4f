from typing import Any

import click

import pcqa_dist
from pcqa_dist.cli.options import unchunked_options


@click.command("tile")
@click.argument("cloud")
@click.argument("output")
@unchunked_options
def command(cloud: str, output: str, **compute: Any) -> None:
    """Order a huge cloud into a reusable Zarr folder.

    OUTPUT then serves wherever CLOUD does. Scoring tiles a cloud by itself when it has to; this
    spares doing so in every run.
    """
    click.echo(pcqa_dist.tile(cloud, output, **compute))
