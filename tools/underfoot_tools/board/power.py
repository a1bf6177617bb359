"""A Jetson's power mode. It lasts over restarts, and a change to it may need one."""

import os
from contextlib import suppress
from pathlib import Path

from underfoot import UnderfootError
from underfoot_tools.firmware.programs import run

RESTARTED = "var/lib/underfoot-power-mode"  # there while a first boot has restarted the board for its mode


def require_power_mode(wanted: int) -> None:
    found = _present_mode()
    if found != str(wanted):
        raise UnderfootError(
            f"expected power mode {wanted}, found {found}; run `sudo nvpmodel -m {wanted}` and let it restart the "
            "board, or choose a mode that `nvpmodel -p --verbose` lists"
        )


def set_power_mode(wanted: int, *, may_restart: bool = False) -> None:
    """Sets the mode, and raises unless the board is in it afterwards."""
    if _present_mode() != str(wanted):
        with suppress(UnderfootError):  # only asking again tells what came of it
            run("nvpmodel", "-m", wanted, input="YES\n" if may_restart else "no\n")
    require_power_mode(wanted)


def restarts_for_power_mode(root: Path, wanted: int) -> bool:
    """Sets the mode at a first boot. True if the board must restart for it.

    It restarts once at most, so that a mode that it lacks makes no loop.
    """
    marker = root / RESTARTED
    try:
        set_power_mode(wanted)
    except UnderfootError:
        if marker.exists():
            raise
        marker.touch()
        os.sync()
        with suppress(UnderfootError):
            set_power_mode(wanted, may_restart=True)
        return True
    return False


def _present_mode() -> str:
    """The mode's number, which nvpmodel prints on the line after its name."""
    numbers = [line.strip() for line in run("nvpmodel", "-q").splitlines() if line.strip().isdecimal()]
    return numbers[-1] if numbers else "none"
