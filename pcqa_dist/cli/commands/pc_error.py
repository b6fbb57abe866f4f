from typing import Any

import click

from pcqa_dist.cli.options import Decorator, compute_options


def _switch(*names: str, meaning: str, default: bool = False) -> Decorator:
    """A boolean that takes its value as pc_error's do, as in `-c 1`."""
    return click.option(
        *names,
        type=bool,
        is_flag=False,
        flag_value="1",
        default=default,
        metavar="0|1",
        help=f"{meaning}  [default: {default:d}]",
    )


def _number(*names: str, meaning: str, default: float) -> Decorator:
    return click.option(*names, default=default, metavar="N", show_default=True, help=meaning)


@click.command("pc-error")
@click.option("-a", "--fileA", "file_a", required=True, metavar="FILE", help="The reference.")
@click.option("-b", "--fileB", "file_b", required=True, metavar="FILE", help="The distorted cloud.")
@click.option("-n", "--inputNorm", "input_norm", metavar="FILE", help="The reference with normals.")
@_switch("-s", "--singlePass", "single_pass", meaning="Report only A to B.")
@_switch("-d", "--hausdorff", meaning="Also report the largest errors.")
@_switch("-c", "--color", meaning="Also report colour errors.")
@_switch("-l", "--lidar", meaning="Also report reflectance errors.")
@_number(
    "-r",
    "--resolution",
    meaning="The geometric peak, such as 1023; 0 for the largest distance between neighbours in A.",
    default=0.0,
)
@_number("--dropdups", meaning="Coincident points: 0 keep, 1 take the first, 2 merge.", default=2)
@_number(
    "--neighborsProc",
    "neighbors_proc",
    meaning="Colour of tied neighbours: 0 first, 1 mean, 2 weighted, 3 closest, 4 furthest.",
    default=1,
)
@_switch(
    "--averageNormals", "average_normals", meaning="Use all tied neighbours for D2.", default=True
)
@_number("--mseSpace", "mse_space", meaning="0 RGB, 1 YCbCr, 8 YCgCo-R.", default=1)
@click.option(
    "--nbThreads", "threads", type=click.IntRange(min=0), metavar="N", help="As --workers."
)
@compute_options
def command(threads: int | None, workers: int | None, **options: Any) -> None:
    """Stand in for MPEG's pc_error, with its flags and result lines.

    D2 is reported if A, or the file of -n, has normals.
    """
    from pcqa_dist.api.pc_error import pc_error

    click.echo(pc_error(**options, workers=workers or threads or None))
