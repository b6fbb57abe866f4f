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
    from pcqa_dist.api.metrics import option_rows, summary_rows, value_rows

    print_rows(option_rows(names) if options else value_rows(names), output_format)
    if output_format == "table" and not options:
        # Last, since the values of all metrics fill several screens.
        for rows in filter(None, [names and option_rows(names), summary_rows(names)]):
            click.echo()
            print_rows(rows, output_format)
