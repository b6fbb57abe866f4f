import click

from pcqa_dist.cli.options import FORMATS
from pcqa_dist.cli.output import print_rows


@click.command("export")
@click.argument("store")
@click.option(
    "-o", "--output", metavar="FILE", help="Write this file, in the format of its suffix."
)
@click.option(
    "--format",
    "output_format",
    type=FORMATS,
    default="csv",
    show_default=True,
    help="How to print.",
)
def command(store: str, output: str | None, output_format: str) -> None:
    """Print or save all the results in a store."""
    from pcqa_dist.api.stores import export_rows

    rows = export_rows(store, output)
    if output is None:
        print_rows(rows, output_format)
