"""The `underfoot` command."""

import atexit
import gc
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
    *("run", "cameras", "profile", "nav2"),
    *("teach", "pick", "train", "evaluate", "label", "study", "export", "features", "simulate", "models"),
    *("flash", "install", "update", "doctor", "boards", "service", "prepare"),
)
# pip installs these with underfoot, but firmware_cfg/wheels/left-out.txt keeps them off the boards.
LAPTOP_LIBRARIES = ("matplotlib", "pillow_heif", "pycocotools")


class _Commands(click.Group):
    """The commands, with each failure turned into one line that gives its cause and its remedy."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(import_module(f"{__package__}.commands.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UnderfootError as error:
            raise click.ClickException(str(error)) from None
        except ModuleNotFoundError as error:
            library = (error.name or "").partition(".")[0]
            if library not in LAPTOP_LIBRARIES:
                raise
            raise click.ClickException(
                f"this needs {library}, which a board's release leaves out; "
                "copy the files to a computer where underfoot was installed with pip, and run it there"
            ) from None
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            raise click.ClickException(
                f"{error.filename or 'a file'}: {error.strerror or error}; check the path, its permissions and the disk"
            ) from None


def _unwind_on_signals() -> None:
    """Ends by an exception. Python would otherwise stop on the spot, and leave temporary files and workers behind."""
    if threading.current_thread() is not threading.main_thread():
        return
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)  # Windows has no SIGHUP
        if number and signal.getsignal(number) == signal.SIG_DFL:  # as it is not under nohup
            signal.signal(number, lambda number, _: sys.exit(128 + number))


def _end_quickly() -> None:
    """Keeps Python from searching every library for garbage as it ends."""
    if "torch" not in sys.modules:  # whose compiler would report pages of leaks
        gc.freeze()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__)
def main() -> None:
    """Tell an off-road robot or a drone what ground lies ahead."""
    from tqdm import tqdm

    tqdm.set_lock(threading.RLock())  # from Python 3.14 on, its own lock starts a process to clean up after it
    _unwind_on_signals()
    atexit.register(_end_quickly)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name need not be text
    logging.basicConfig(format="%(message)s")
    for package in ("underfoot", "underfoot_export", "underfoot_tools"):
        logging.getLogger(package).setLevel(logging.INFO)
