import click

from pcqa_dist.cli.options import format_option
from pcqa_dist.cli.output import print_rows


@click.command("metrics")
@click.argument("names", metavar="[METRIC]...", nargs=-1)
@click.option("--options", is_flag=True, help="List the options instead of the values.")
@format_option
def command(names: tuple[str, ...], options: bool, output_format: str) -> None:
    """List the metrics' values: meaning, range and direction.

    The direction says which way is better. Naming a metric shows its options too.
    """
    from pcqa_dist.api.metrics import option_rows, value_rows

    if not options:
        print_rows(value_rows(names), output_format)
    if options or (names and output_format == "table" and option_rows(names)):
        if not options:
            click.echo()
        print_rows(option_rows(names), output_format)
