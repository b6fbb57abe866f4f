import click

import pcqa_dist
from pcqa_dist.cli.options import format_option, scores_option
from pcqa_dist.cli.output import print_rows


@click.group("databases", invoke_without_command=True)
@format_option
@click.pass_context
def command(context: click.Context, output_format: str) -> None:
    """List the known databases, or write a manifest for your own."""
    if context.invoked_subcommand is not None:
        return
    rows = pcqa_dist.list_databases()
    if output_format != "table":
        print_rows(rows, output_format)
        return
    # Citations are too long for a column.
    print_rows(rows.drop(columns=["paper", "url"]), output_format)
    for name, paper, url in rows[["database", "paper", "url"]].fillna("").to_numpy():
        click.echo("\n" + click.wrap_text(f"{name}: {paper}. {url}", 100, subsequent_indent="  "))


@command.command()
@click.argument("references")
@click.argument("distorted")
@click.option(
    "-o",
    "--output",
    default="manifest.csv",
    show_default=True,
    metavar="FILE",
    help="Where to write it.",
)
@scores_option
@click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")
def manifest(
    references: str, distorted: str, output: str, scores: tuple[str, ...], overwrite: bool
) -> None:
    """Pair the clouds in two folders by name, for `pcqa run`.

    Each cloud under DISTORTED gets the cloud under REFERENCES whose name is part of its own, or
    of its folder's.
    """
    pcqa_dist.write_manifest(references, distorted, output, scores=scores, overwrite=overwrite)
