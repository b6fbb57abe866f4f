from typing import Any

import click

import pcqa_dist
from pcqa_dist.cli.options import column_option, format_option
from pcqa_dist.cli.output import print_rows


@click.command("bd-rate")
@click.argument("tables", metavar="TABLE...", nargs=-1, required=True)
@click.option("--anchor", metavar="CODEC", help="The codec to compare with.  [default: the first]")
@column_option("A quality column or pattern", default="mos and the headline scores")
@click.option("--rate", metavar="COLUMN", help="The bit rates.  [default: rate, bpp or the like]")
@click.option("--codec", metavar="COLUMN", help="The codecs.  [default: codec or distortion]")
@click.option(
    "--method",
    type=click.Choice(["pchip", "cubic"]),
    default="pchip",
    show_default=True,
    help="Piecewise cubic interpolation, or Bjøntegaard's single cubic.",
)
@click.option("--trim", is_flag=True, help="Drop points where a score saturates or falls back.")
@click.option("--plots", metavar="DIR", help="Save the rate-quality curves here, as PDF and PNG.")
@click.option("--overwrite", is_flag=True, help="Replace what --plots saved before.")
@format_option
def command(
    tables: tuple[str, ...], plots: str | None, overwrite: bool, output_format: str, **options: Any
) -> None:
    """Compare codecs by their Bjøntegaard deltas.

    A negative bd_rate is the percentage of bits saved against the anchor. The exit status is 1
    if some curve was unusable; the other rows stand.
    """
    if plots:
        pcqa_dist.plots.check_folder(plots, overwrite=overwrite)
    rows = pcqa_dist.bd_rate(tables, **options)
    print_rows(rows, output_format)
    if plots:
        chosen = {name: options[name] for name in ("columns", "rate", "codec")}
        figures = pcqa_dist.plots.rate_quality_plots(tables, **chosen)
        pcqa_dist.plots.save(figures, plots, overwrite=overwrite)
    if "error" in rows:
        failed = (rows["error"] != "").sum()
        click.echo(f"Failed comparisons: {failed}; see the column error.", err=True)
        raise SystemExit(1)
