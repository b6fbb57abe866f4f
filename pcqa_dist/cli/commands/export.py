import click

from pcqa_dist.cli.options import FORMATS
from pcqa_dist.cli.output import print_rows


@click.command("export")
@click.argument("store")
@click.option(
    "-o", "--output", metavar="FILE", help="Write a .csv, .tsv, .json, .xlsx, .md or .tex file."
)
@click.option(
    "--format",
    "output_format",
    type=FORMATS,
    metavar="FORMAT",
    default="csv",
    help="Without -o: csv (the default), table, json, markdown or latex.",
)
@click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")
def command(store: str, output: str | None, output_format: str, overwrite: bool) -> None:
    """Print or save all the results in a store."""
    from pcqa_dist.api.stores import export_rows

    rows = export_rows(store, output, overwrite=overwrite)
    if output is None:
        print_rows(rows, output_format)
