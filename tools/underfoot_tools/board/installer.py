"""Switching a board to a release, back from one, and off underfoot altogether."""

import os
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from underfoot import UnderfootError
from underfoot_tools.firmware.boot_config import with_boot_lines
from underfoot_tools.firmware.files import relink
from underfoot_tools.firmware.kit import Kit
from underfoot_tools.firmware.places import BOOT_CONFIG, FIRST_BOOT, FLASHED_KIT, HOME, SERVICE, STATE, UNITS, WANTED
from underfoot_tools.firmware.programs import run

from .store import Store, manifest_of

OVERLAY_FAILURE = f"{HOME}/overlay-failure.txt"
OVERLAY_REMEDY = (
    "only the Orin Nano and NX developer kit's carrier has that overlay, so choose yours with "
    "`sudo /opt/nvidia/jetson-io/jetson-io.py`, or install the camera maker's driver"
)
LINKED_FOLDERS = ("etc", "usr/local/bin")
STARTING_S = 700  # the unit's own limit comes first


def require_changeable_board(root: Path) -> None:
    if not (root / "run/systemd/system").is_dir():
        raise UnderfootError("expected a board that runs systemd; from a laptop, use `flash` or `update --host`")
    if not os.access(root / "etc", os.W_OK):
        raise UnderfootError("this changes the system; run it with sudo, with the root file system writable")


class Installer:
    """The steps that change a running board. `confirm` asks the user a question."""

    def __init__(self, store: Store, say: Callable[[str], None], confirm: Callable[[str], bool]) -> None:
        self._store = store
        self._root = store.root
        self._say = say
        self._confirm = confirm

    def apply(self, kit: Path) -> Path:
        """Makes a release of the kit, switches to it, and gives its folder."""
        with self._store.locked():
            release = self._store.stage(Kit(kit), self._say)
            self._switch(release)
            return release

    def roll_back(self) -> Path:
        """Switches to the last release that worked before this one, and gives its folder."""
        with self._store.locked():
            current = self._store.linked("current")
            for name in ("trial", "pending", "previous"):
                release = self._store.linked(name)
                if release and release != current:
                    self._switch(release)
                    return release
            raise UnderfootError("there is no earlier release to go back to")

    def set_up_board(self, release: Path) -> bool:
        """Sets the camera's overlay and the watchdog. True if the board must restart for them."""
        manifest = manifest_of(release)
        overlay_command = manifest["overlay_command"]
        failure = self._root / OVERLAY_FAILURE
        failure.unlink(missing_ok=True)
        if overlay_command:
            try:
                run(*overlay_command, timeout=300)
            except UnderfootError as error:
                failure.write_text(str(error))
                raise UnderfootError(
                    f"Jetson-IO did not set the camera's overlay ({error}); {OVERLAY_REMEDY}"
                ) from None
        edited = self._edit_boot_config(manifest["boot_config"])
        return edited or bool(overlay_command)

    def remove(self) -> Path | None:
        """Takes underfoot off the board, and gives the folder where the user's settings are left."""
        with self._store.locked():
            with suppress(UnderfootError):  # it may not be loaded
                run("systemctl", "stop", SERVICE)
            kept = None
            if current := self._store.linked("current"):
                kept = self._root / STATE / time.strftime("settings-%Y-%m-%d_%H-%M-%S")
                shutil.copytree(current / "settings", kept)
            self._set_links({})
            for name in (FLASHED_KIT, f"{WANTED}/{FIRST_BOOT}", f"{UNITS}/{FIRST_BOOT}"):
                (self._root / name).unlink(missing_ok=True)
            self._edit_boot_config([])
        shutil.rmtree(self._store.home)
        run("systemctl", "daemon-reload")
        return kept

    def _switch(self, release: Path) -> None:
        store = self._store
        current = store.linked("current")
        last_good = store.linked("trial") or store.linked("pending") or current
        if current:
            self._confirm_classes(current, release)
        run("systemd-sysusers", release / "system/etc/sysusers.d/underfoot.conf")
        run("chgrp", "-R", "underfoot", release / "settings")
        os.sync()
        if last_good:
            store.point("pending", last_good)
            (store.home / "trial").unlink(missing_ok=True)
        store.point("current", release)
        self._say("Starting the service.")
        started = self._restart()
        if started and store.linked("current") == release:
            return
        outcome = "systemd keeps trying"
        if last_good:
            if store.linked("current") != last_good:  # the unit failed before its guard could run
                store.point("current", last_good)
            self._restart()
            outcome = "the board went back to the one before"
        raise UnderfootError(f"the new release did not stay up, and {outcome}; `journalctl -u underfoot` has the cause")

    def _confirm_classes(self, current: Path, release: Path) -> None:
        before = manifest_of(current)["classes"]
        after = manifest_of(release)["classes"]
        question = f"Class ids change from {_listed(before)} to {_listed(after)}. Is your planner ready for that?"
        if before != after and not self._confirm(question):
            raise UnderfootError("nothing has changed; pass --yes to accept the new class ids")

    def _restart(self) -> bool:
        """Starts the current release. True if it got ready."""
        self._set_links(self._links_to_current())
        os.sync()
        try:
            run("systemctl", "daemon-reload")
            run("systemctl", "restart", SERVICE, timeout=STARTING_S)
        except UnderfootError:
            return False
        return True

    def _links_to_current(self) -> dict[str, Path]:
        """The system's files as links that lead through `current`, so that they switch with it."""
        current = Path("/", HOME, "current")
        system = self._store.home / "current/system"
        names = [str(path.relative_to(system)) for path in system.rglob("*") if path.is_file()]
        links = {name: current / "system" / name for name in names}
        links |= {f"{WANTED}/{Path(name).name}": Path("/", name) for name in names if name.endswith(".service")}
        links["etc/underfoot"] = current / "settings"
        links["usr/local/bin/underfoot"] = current / "underfoot"
        return links

    def _set_links(self, links: dict[str, Path]) -> None:
        """Makes these links, and removes any other of ours."""
        for name, target in links.items():
            path = self._root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.exists() and not path.is_symlink():  # the user's own, such as pip's `underfoot`
                path.rename(_set_aside(path))
            relink(path, target)
        for path in self._our_links():
            if str(path.relative_to(self._root)) not in links:
                path.unlink()
                with suppress(FileNotFoundError):
                    _set_aside(path).rename(path)

    def _our_links(self) -> list[Path]:
        our_targets = (f"/{HOME}/", f"/{UNITS}/underfoot")
        named = [path for folder in LINKED_FOLDERS for path in (self._root / folder).rglob("*underfoot*")]
        return [path for path in named if path.is_symlink() and str(path.readlink()).startswith(our_targets)]

    def _edit_boot_config(self, lines: Sequence[str]) -> bool:
        """Sets our lines in config.txt, if the board has one. True if that changed it."""
        path = self._root / BOOT_CONFIG
        if not path.exists():
            return False
        before = path.read_bytes()
        after = with_boot_lines(before, lines)
        if after == before:
            return False
        partial = path.with_suffix(".new")
        partial.write_bytes(after)
        os.sync()
        partial.replace(path)
        return True


def _set_aside(path: Path) -> Path:
    return path.with_name(f"{path.name}.before-install")


def _listed(classes: Sequence[str]) -> str:
    return ", ".join(f"{label} {name}" for label, name in enumerate(classes))
