"""The ``pcqa`` command: parses, calls the public API and prints."""

import atexit
import gc
import importlib
import logging
import signal
from typing import Any

import click

from pcqa_dist.errors import PcqaError
from pcqa_dist.version import __version__

# Each verb is the `command` of a module in `commands`, which imports nothing heavy until it runs.
_SECTIONS = {
    "Score": ("demo", "score", "run", "export", "metrics", "databases"),
    "Learn and judge": ("train", "predict", "models", "evaluate"),
    "Show": ("report", "map", "views"),
    "Run a study": ("distort", "mos", "bd-rate"),
    "Other": ("pc-error", "pcm-rr", "tile", "selfcheck"),
}


class _Refusal(click.ClickException):
    exit_code = 2


class _Verbs(click.Group):
    """Lists the verbs by topic, and turns our errors into one line and status 2."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{name:9}", self.commands[name].get_short_help_str(70)) for name in names]
                )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough
        except (PcqaError, OSError) as error:
            raise _Refusal(str(error)) from error
        except KeyboardInterrupt:
            # click's own status is 1, which would tell a script that the run came to its end.
            click.echo("\nInterrupted.", err=True)
            raise SystemExit(128 + signal.SIGINT) from None


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(self.format(record), err=True)


@click.group(
    cls=_Verbs,
    commands=[
        importlib.import_module(f"{__name__}.commands.{name.replace('-', '_')}").command
        for names in _SECTIONS.values()
        for name in names
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Start with `pcqa score reference.ply decoded.ply`, or `pcqa demo`.",
)
@click.version_option(__version__, prog_name="pcqa")
def main() -> None:
    """Predict how people would rate a distorted point cloud against its reference."""
    logger = logging.getLogger("pcqa_dist")
    logger.handlers = [_Messages()]
    logger.setLevel(logging.INFO)
    # Python's last searches for garbage among numba's many objects take a fifth of a second.
    atexit.register(gc.freeze)
