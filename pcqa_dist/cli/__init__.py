"""The ``pcqa`` command: parses, calls the public API and prints."""

import importlib
import logging
import pkgutil
from typing import Any

import click

from pcqa_dist.cli import commands
from pcqa_dist.errors import PcqaError
from pcqa_dist.version import __version__


class _Refusal(click.ClickException):
    exit_code = 2


class _Verbs(click.Group):
    """Finds the verbs in ``commands``, and turns our errors into one line and status 2."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return importlib.import_module(f"{commands.__name__}.{cmd_name.replace('-', '_')}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough
        except (PcqaError, OSError) as error:
            raise _Refusal(str(error)) from error


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(self.format(record), err=True)


@click.group(cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="pcqa")
def main() -> None:
    """Predict how people would rate a distorted point cloud against its reference."""
    logger = logging.getLogger("pcqa_dist")
    logger.handlers = [_Messages()]
    logger.setLevel(logging.INFO)
