import click

import pcqa_dist
from pcqa_dist.cli.options import format_option
from pcqa_dist.cli.output import print_rows

_FOR_READING = ("stimulus", "content", "distortion", "mos", "predicted_mos")


@click.command("predict")
@click.argument("tables", nargs=-1, required=True, metavar="TABLE...")
@click.option(
    "--model",
    default="general",
    show_default=True,
    metavar="NAME",
    help="NAME, NAME@VERSION or an exported file. See `pcqa models`.",
)
@format_option
def command(tables: tuple[str, ...], model: str, output_format: str) -> None:
    """Predict the MOS from features in a store or table.

    Several tables are joined by stimulus name. A row that lacks a feature gets no score. The
    formats csv and json keep all of the table's columns.
    """
    rows = pcqa_dist.predict(tables, model)
    if output_format not in ("csv", "json"):
        rows = rows[[name for name in _FOR_READING if name in rows.variables]]
    print_rows(rows, output_format)
