"""The `underfoot` command."""

import io
import logging
import signal
import sys
import threading
from importlib import import_module
from typing import Any

import click

from underfoot import UnderfootError, __version__

# Each is a module of `commands`, imported only when it is called or listed.
COMMANDS = (
    *("run", "cameras", "profile"),
    *("pick", "train", "evaluate", "label", "study", "export", "features", "simulate", "models"),
    *("flash", "install", "update", "doctor", "boards", "service", "prepare"),
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"{__package__}.commands.{cmd_name}"), cmd_name) if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UnderfootError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            raise click.ClickException(
                f"{error.filename or 'a file'}: {error.strerror or error}; check the path, its permissions and the disk"
            ) from None


def _unwind_on_signals() -> None:
    """Python would otherwise end on the spot, and leave its temporary files and its workers behind."""
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)  # Windows has no SIGHUP
        ours = threading.current_thread() is threading.main_thread()
        if number and ours and signal.getsignal(number) == signal.SIG_DFL:  # as it is not under nohup
            signal.signal(number, lambda number, _: sys.exit(128 + number))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__)
def main() -> None:
    """Tell an off-road robot or a drone what ground lies ahead."""
    _unwind_on_signals()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name need not be text
    logging.basicConfig(format="%(message)s")
    for package in ("underfoot", "underfoot_export", "underfoot_tools"):
        logging.getLogger(package).setLevel(logging.INFO)
