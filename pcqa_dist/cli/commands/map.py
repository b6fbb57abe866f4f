from typing import Any

import click

import pcqa_dist


@click.command("map")
@click.argument("store")
@click.argument("values", metavar="[VALUE]...", nargs=-1)
@click.option("-o", "--output", metavar="FILE", help="A .png, .pdf, .svg, .html or .ply file.")
@click.option("-s", "--stimulus", metavar="NAME", help="Needed if the store has several.")
@click.option("-m", "--metric", metavar="NAME", help="Likewise, unless VALUE names it.")
@click.option(
    "--side",
    type=click.Choice(["reference", "distorted"]),
    help="Whose points, for a metric that maps both clouds.  [default: reference]",
)
@click.option(
    "--limits",
    type=(float, float),
    metavar="LOW HIGH",
    help="The ends of the colour bar.  [default: 1st and 99th percentile]",
)
@click.option("--up", type=click.Choice(["x", "y", "z"]), help="The upward axis.  [default: y]")
@click.option("--azimuth", type=float, metavar="DEGREES", help="Walk around the upward axis.")
@click.option("--elevation", type=float, metavar="DEGREES", help="Look from above the ground.")
@click.option("--reference", metavar="CLOUD", help="Where the reference is, if it has moved.")
@click.option("--distorted", metavar="CLOUD", help="Likewise for the distorted cloud.")
@click.option("--no-clouds", is_flag=True, help="Leave out the two clouds.")
@click.option("--points", type=int, metavar="N", help="Most points in .html.  [default: 200000]")
@click.option("--overwrite", is_flag=True, help="Replace the output if it exists.")
def command(
    store: str,
    values: tuple[str, ...],
    output: str | None,
    stimulus: str | None,
    metric: str | None,
    side: str | None,
    no_clouds: bool,
    **options: Any,
) -> None:
    """Show where a cloud went wrong.

    STORE comes from a run with --maps. Each VALUE, such as mpeg.d1_mse, is drawn beside the two
    clouds; .html gives a 3D view, and .ply scalar fields for CloudCompare. Without -o, the values
    are listed.
    """
    prefix = values[0].rpartition(".")[0] if values else None
    maps = pcqa_dist.open_maps(store, stimulus, metric or prefix or None, side=side)
    if output is None and values:
        raise click.UsageError("Name the file to write, as in -o map.png.")
    if output is None:
        click.echo("\n".join(f"{maps.attrs['metric']}.{name}" for name in maps))
        return
    options["clouds"] = False if no_clouds else None
    given = {name: value for name, value in options.items() if value is not None}
    click.echo(pcqa_dist.save_map(maps, output, values, **given))
