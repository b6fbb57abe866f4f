import click

import pcqa_dist
from pcqa_dist.cli.options import repeatable


@click.command("distort")
@click.argument("references", metavar="REFERENCE...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="DIR", required=True, help="The folder to write to.")
@repeatable(
    "-d",
    "--distortion",
    "distortions",
    metavar="DISTORTION",
    help="NAME, NAME:OPTION=VALUE,... or a set",
    default="all",
)
@click.option(
    "--steps",
    type=click.IntRange(min=0),
    default=1000,
    show_default=True,
    metavar="N",
    help="Grid steps along a reference's longest side; 0 keeps its coordinates.",
)
@click.option(
    "--seed", type=click.IntRange(min=0), default=0, metavar="N", help="Seed of the random parts."
)
def command(
    references: tuple[str, ...], output: str, distortions: tuple[str, ...], steps: int, seed: int
) -> None:
    """Make a database of distorted clouds, with its manifest.

    Each REFERENCE is fitted into a grid and its duplicates are merged, as in the WPC database.
    No file is ever replaced. Prints the path of the manifest, which `pcqa run` takes.

    \b
    set   distortion           options, which by default take each of these values
    wpc   octree               level=9, 8, 7
    wpc   gaussian-noise       geometry=0, 2, 4 by colour=8, 16, 32
    sjtu  colour-noise         percent and amplitude, both 10, 30, 40, 50, 60, 70
    sjtu  random-downsampling  percent=15, 30, 45, 60, 75, 90 (removed)
    """
    click.echo(
        pcqa_dist.distort(
            references, output, distortions=distortions, steps=steps or None, seed=seed
        )
    )
