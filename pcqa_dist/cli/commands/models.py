import click

import pcqa_dist
from pcqa_dist.cli.options import format_option
from pcqa_dist.cli.output import print_rows


@click.group("models", invoke_without_command=True)
@format_option
@click.pass_context
def command(context: click.Context, output_format: str) -> None:
    """List, show, import and export models.

    Your own are kept in ~/.local/share/pcqa_dist/models, or in the folder that PCQA_MODELS names.
    """
    if context.invoked_subcommand is None:
        context.invoke(list_, output_format=output_format)


@command.command("list")
@format_option
def list_(output_format: str) -> None:
    """List the shipped models and your own."""
    print_rows(pcqa_dist.list_models(), output_format)


@command.command()
@click.argument("name")
@format_option
def show(name: str, output_format: str) -> None:
    """Show a model's features, training data and validation figures."""
    record = pcqa_dist.describe_model(name)
    fields = [{"field": field, "value": str(value)} for field, value in record.items()]
    print_rows([record] if output_format in ("csv", "json") else fields, output_format)


@command.command("import")
@click.argument("file")
@click.option("--name", metavar="NAME", help="Save it under this name, not its own.")
@click.option("--new-version", is_flag=True, help="If the name is taken, add a version to it.")
def import_(file: str, name: str | None, new_version: bool) -> None:
    """Check an exported model and add it to your own."""
    model = pcqa_dist.import_model(file, name, new_version=new_version)
    click.echo(model.full_name)


@command.command()
@click.argument("name")
@click.argument("file", required=False)
@click.option("-o", "--output", metavar="FILE", help="The same as FILE.")
@click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")
def export(name: str, file: str | None, output: str | None, overwrite: bool) -> None:
    """Write a model to one file, by default NAME@VERSION.npz."""
    if file and output:
        raise click.UsageError("Name the file once, as FILE or with -o.")
    click.echo(pcqa_dist.export_model(name, file or output, overwrite=overwrite))
