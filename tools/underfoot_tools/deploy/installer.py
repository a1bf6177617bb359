"""Switching a board to a release, back from one, and off underfoot altogether."""

import os
import re
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from underfoot import UnderfootError

from .kit import FIRST_BOOT, FLASHED_KIT, UNITS, WANTED, Kit
from .store import HOME, Store, manifest_of, relink, run

SERVICE = "underfoot.service"
STATE = "var/lib/underfoot"
BOOT_CONFIG = "boot/firmware/config.txt"
OVERLAY_FAILURE = f"{HOME}/overlay-failure.txt"
OVERLAY_REMEDY = (
    "only the Orin Nano and NX developer kit's carrier has that overlay, so choose yours with "
    "`sudo /opt/nvidia/jetson-io/jetson-io.py`, or install the camera maker's driver"
)
LINKED_FOLDERS = ("etc", "usr/local/bin")
STARTING_S = 700  # the unit's own limit comes first


def with_boot_lines(text: str, lines: Sequence[str]) -> str:
    """config.txt with our lines in a marked block at its end, where they override the rest."""
    rest = re.sub(r"(?s)\r?\n# underfoot\r?\n.*?# end of underfoot(\r?\n)?", "", text)
    return rest + "\n".join(["", "# underfoot", "[all]", *lines, "# end of underfoot", ""]) if lines else rest


class Installer:
    def __init__(self, store: Store, say: Callable[[str], None], confirm: Callable[[str], bool]) -> None:
        self._store, self._root, self._say, self._confirm = store, store.root, say, confirm

    def apply(self, kit: Path) -> Path:
        with self._store.locked():
            release = self._store.stage(Kit(kit), self._say)
            self._switch(release)
            return release

    def roll_back(self) -> Path:
        with self._store.locked():
            current = self._store.linked("current")
            earlier = (self._store.linked(name) for name in ("trial", "pending", "previous"))
            release = next((release for release in earlier if release not in (None, current)), None)
            if not release:
                raise UnderfootError("there is no earlier release to go back to")
            self._switch(release)
            return release

    def set_up_board(self, release: Path) -> bool:
        """The camera's overlay and the watchdog. True if the board must restart for them."""
        manifest, path = manifest_of(release), self._root / BOOT_CONFIG
        failure = self._root / OVERLAY_FAILURE
        failure.unlink(missing_ok=True)
        if manifest["overlay_command"]:
            try:
                run(*manifest["overlay_command"], timeout=300)
            except UnderfootError as error:
                failure.write_text(str(error))
                raise UnderfootError(
                    f"Jetson-IO did not set the camera's overlay ({error}); {OVERLAY_REMEDY}"
                ) from None
        return (path.exists() and self._edit_boot_config(manifest["boot_config"])) or bool(manifest["overlay_command"])

    def remove(self) -> Path | None:
        """Gives the folder where the user's settings are left."""
        with self._store.locked():
            with suppress(UnderfootError):  # it may not be loaded
                run("systemctl", "stop", SERVICE)
            kept = None
            if current := self._store.linked("current"):
                kept = self._root / STATE / time.strftime("settings-%Y-%m-%d_%H-%M-%S")
                shutil.copytree(current / "settings", kept)
            self._link({})
            for name in (FLASHED_KIT, f"{WANTED}/{FIRST_BOOT}", f"{UNITS}/{FIRST_BOOT}"):
                (self._root / name).unlink(missing_ok=True)
            if (self._root / BOOT_CONFIG).exists():
                self._edit_boot_config([])
        shutil.rmtree(self._store.home)
        run("systemctl", "daemon-reload")
        return kept

    def _switch(self, release: Path) -> None:
        store = self._store
        current = store.linked("current")
        good = store.linked("trial") or store.linked("pending") or current
        if current:
            before, after = (manifest_of(folder)["classes"] for folder in (current, release))
            question = f"Class ids change from {_listed(before)} to {_listed(after)}. Is your planner ready for that?"
            if before != after and not self._confirm(question):
                raise UnderfootError("nothing has changed; pass --yes to accept the new class ids")
        run("systemd-sysusers", release / "system/etc/sysusers.d/underfoot.conf")
        run("chgrp", "-R", "underfoot", release / "settings")
        os.sync()
        if good:
            store.point("pending", good)
            (store.home / "trial").unlink(missing_ok=True)
        store.point("current", release)
        self._say("Starting the service.")
        started = self._restart()
        if started and store.linked("current") == release:
            return
        if good:
            if store.linked("current") != good:  # the unit failed before its guard could run
                store.point("current", good)
            self._restart()
        outcome = "the board went back to the one before" if good else "systemd keeps trying"
        raise UnderfootError(f"the new release did not stay up, and {outcome}; `journalctl -u underfoot` has the cause")

    def _restart(self) -> bool:
        system, through = self._store.home / "current/system", Path("/", HOME, "current")
        files = [str(path.relative_to(system)) for path in system.rglob("*") if path.is_file()]
        links = {name: through / "system" / name for name in files}
        links |= {f"{WANTED}/{Path(name).name}": Path("/", name) for name in files if name.endswith(".service")}
        self._link(links | {"etc/underfoot": through / "settings", "usr/local/bin/underfoot": through / "underfoot"})
        os.sync()
        try:
            run("systemctl", "daemon-reload")
            run("systemctl", "restart", SERVICE, timeout=STARTING_S)
        except UnderfootError:
            return False
        return True

    def _link(self, links: dict[str, Path]) -> None:
        """The system's files lead through `current`, so they switch with it. Links of ours not named are removed."""
        for name, target in links.items():
            path = self._root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.exists() and not path.is_symlink():  # the user's own, such as pip's `underfoot`
                path.rename(path.with_name(f"{path.name}.before-install"))
            relink(path, target)
        for path in [path for folder in LINKED_FOLDERS for path in (self._root / folder).rglob("*underfoot*")]:
            ours = path.is_symlink() and str(path.readlink()).startswith((f"/{HOME}/", f"/{UNITS}/underfoot"))
            if ours and str(path.relative_to(self._root)) not in links:
                path.unlink()
                with suppress(FileNotFoundError):
                    path.with_name(f"{path.name}.before-install").rename(path)

    def _edit_boot_config(self, lines: Sequence[str]) -> bool:
        path = self._root / BOOT_CONFIG
        text = path.read_bytes().decode("latin-1")
        if (edited := with_boot_lines(text, lines)) != text:
            (partial := path.with_suffix(".new")).write_bytes(edited.encode("latin-1"))
            os.sync()
            partial.replace(path)
        return edited != text


def _listed(classes: Sequence[str]) -> str:
    return ", ".join(f"{label} {name}" for label, name in enumerate(classes))
