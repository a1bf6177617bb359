"""Installs a flashed kit. The kit goes last, so that a power cut only means doing it again."""

import os
import sys
from functools import partial
from pathlib import Path

from underfoot import UnderfootError
from underfoot_tools.board.installer import Installer
from underfoot_tools.board.power import RESTARTED, restarts_for_power_mode
from underfoot_tools.board.store import Store
from underfoot_tools.firmware.kit import Kit
from underfoot_tools.firmware.places import FLASHED_KIT
from underfoot_tools.firmware.programs import run

say = partial(print, flush=True)


def first_boot(store: Store) -> None:
    kit = store.root / FLASHED_KIT
    # Before installing, so that the model is timed in the mode that it will run in.
    if _restarts_for(Kit(kit).manifest.get("power_mode"), store.root):
        run("systemctl", "--no-block", "reboot")
        return
    installer = Installer(store, say, confirm=lambda question: True)
    release = installer.apply(kit)
    try:
        restart = installer.set_up_board(release)
    except UnderfootError as error:  # installing again would not mend it; `doctor` reports it
        say(str(error))
        restart = False
    (store.root / RESTARTED).unlink(missing_ok=True)
    kit.unlink()
    os.sync()
    if restart:
        run("systemctl", "--no-block", "reboot")
    else:  # what the next boot would start by itself
        run("systemctl", "--no-block", "start", "multi-user.target")
        run("systemctl", "daemon-reexec")


def _restarts_for(power_mode: int | None, root: Path) -> bool:
    try:
        return power_mode is not None and restarts_for_power_mode(root, power_mode)
    except UnderfootError as error:  # labels in another mode are better than none; `doctor` reports it
        say(str(error))
        return False


if __name__ == "__main__":
    try:
        first_boot(Store(Path("/")))
    except UnderfootError as error:
        sys.exit(str(error))
