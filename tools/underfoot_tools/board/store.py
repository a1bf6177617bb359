"""Releases side by side in /opt/underfoot, of which one link names the one that runs.

A release is a folder with the user's settings, the system's files, and links to its code and its libraries.
Those two never change once written, and releases share them.
"""

import json
import os
import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from underfoot import UnderfootError
from underfoot_tools.firmware.files import locked, relink
from underfoot_tools.firmware.kit import MANIFEST, Kit, Manifest, file_sha256, short_digest, unpacked_size
from underfoot_tools.firmware.places import HOME
from underfoot_tools.firmware.programs import run

LINKS = ("current", "previous", "pending", "trial")  # firmware_cfg/guard explains the last two
PROFILE = "profile.json"  # in a release: its timings when it was installed
SYSTEM_PYTHON = "/usr/bin/python3"
SPARE_BYTES = 50 << 20
PREPARING_S = 3600


def manifest_of(release: Path) -> Manifest:
    manifest: Manifest = json.loads((release / MANIFEST).read_text())
    return manifest


def write_manifest(release: Path, manifest: Manifest) -> None:
    (release / MANIFEST).write_text(json.dumps(manifest, indent=1))


class Store:
    """The releases of the board whose root this is."""

    def __init__(self, root: Path, python: str = SYSTEM_PYTHON) -> None:
        self.root = root
        self.home = root / HOME
        self._python = python

    def linked(self, name: str) -> Path | None:
        """The release that one of LINKS leads to."""
        link = self.home / name
        return link.resolve() if link.exists() else None

    def point(self, name: str, release: Path) -> None:
        """Makes one of LINKS lead to this release."""
        relink(self.home / name, release.relative_to(self.home.resolve()))
        os.sync()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other updaters out, and removes what no link leads to, both before and after."""
        umask = os.umask(0o022)  # the service's user must be able to read a release
        try:
            self.home.mkdir(parents=True, exist_ok=True)
            (self.home / "lock").touch()
            with locked(self.home / "lock", refusal="another installation or update is running; wait for it"):
                self._prune()
                try:
                    yield
                finally:
                    self._prune()
        finally:
            os.umask(umask)

    def stage(self, kit: Kit, say: Callable[[str], None]) -> Path:
        """A new release that has labelled its test frame, with nothing linked to it yet."""
        old = self.linked("current")
        if not old and not kit.part("code"):
            raise UnderfootError("underfoot is not installed here; run `underfoot install` first")
        self._check_space(kit.unpacked_bytes)
        release = self._next_release()
        (release / "settings").mkdir(0o750, parents=True)
        manifest = kit.manifest
        if old:
            shutil.copytree(old / "settings", release / "settings", dirs_exist_ok=True)
            manifest = manifest_of(old) | kit.manifest
        kit.unpack("settings", release / "settings")
        write_manifest(release, manifest)

        code = old / "code" if old and not kit.part("code") else self._code(kit)
        libraries = self._libraries(kit, release=release, pins=manifest["pins"], say=say)
        (release / "code").symlink_to(os.path.relpath(code.resolve(), release))
        (release / "libraries").symlink_to(os.path.relpath(libraries.resolve(), release))
        self._write_scripts(release)

        say("Compiling the kernels, and timing the model.")
        _prepare(release, old)
        os.sync()
        return release

    def _next_release(self) -> Path:
        last = max((int(path.name) for path in self.home.glob("releases/[0-9]*")), default=0)
        return self.home.resolve() / "releases" / str(last + 1)

    def _write_scripts(self, release: Path) -> None:
        firmware = release / "code/firmware_cfg"
        scripts = {
            "underfoot": (firmware / "launcher").read_text().replace(SYSTEM_PYTHON, self._python, 1),
            "guard": (firmware / "guard").read_text(),
        }
        for name, text in scripts.items():
            (release / name).write_text(text)
            (release / name).chmod(0o755)

    def _code(self, kit: Kit) -> Path:
        name = f"code-{short_digest(kit.part('code'))}"
        return self._shared_folder(name, fill=lambda folder: kit.unpack("code", folder))

    def _libraries(self, kit: Kit, *, release: Path, pins: str, say: Callable[[str], None]) -> Path:
        own_wheels = sorted(release.glob("settings/wheels/*.whl"), key=lambda wheel: wheel.stat().st_mtime)

        def install(folder: Path) -> None:
            if not kit.part("wheels"):
                raise UnderfootError("the new release needs other wheels than the board has; update with --release")
            say("Installing the libraries.")
            scratch = folder.with_suffix(".wheels")
            kit.unpack("wheels", scratch)
            self._pip_install([*scratch.iterdir(), *own_wheels], folder, scratch)
            shutil.rmtree(scratch)

        name = f"libraries-{short_digest([pins, *map(file_sha256, own_wheels)])}"
        return self._shared_folder(name, fill=install)

    def _pip_install(self, wheels: list[Path], folder: Path, scratch: Path) -> None:
        """Installs the last wheel of each package."""
        chosen = {_package_of(wheel): wheel for wheel in wheels}
        if "onnxruntime_gpu" in chosen:
            chosen.pop("onnxruntime", None)
        self._check_space(sum(map(_installed_size, chosen.values())))
        # pip runs straight from its wheel, since a stock image may have neither pip nor venv.
        pip = (self._python, "-I", chosen["pip"] / "pip", "--isolated", "install", "--no-cache-dir", "--quiet")
        options = ("--no-index", "--no-deps", "--no-compile", "--target", folder)
        run(*pip, *options, *chosen.values(), timeout=PREPARING_S, env=os.environ | {"TMPDIR": str(scratch)})

    def _shared_folder(self, name: str, *, fill: Callable[[Path], None]) -> Path:
        """A folder that releases share. It gets its name only once it is filled."""
        folder = self.home / "shared" / name
        if not folder.exists():
            partial = folder.with_suffix(".partial")
            partial.mkdir(parents=True)
            fill(partial)
            os.sync()
            partial.rename(folder)
        return folder

    def _check_space(self, needed: int) -> None:
        free = shutil.disk_usage(self.home).free
        if free < needed + SPARE_BYTES:
            raise UnderfootError(
                f"{self.home}: expected {(needed + SPARE_BYTES) >> 20} MB free, found {free >> 20} MB; make room"
            )

    def _prune(self) -> None:
        used = set()
        for name in LINKS:
            if release := self.linked(name):
                used |= {release, (release / "code").resolve(), (release / "libraries").resolve()}
        removed = self.home / "removed"
        for folder in (*self.home.glob("releases/*"), *self.home.glob("shared/*")):
            if folder.resolve() not in used:
                shutil.rmtree(removed, ignore_errors=True)
                folder.rename(removed)  # so that half of one is never taken for a whole one
                shutil.rmtree(removed)


def _prepare(release: Path, old: Path | None) -> None:
    """Has the release make itself ready with its own code, which may be newer or older than this."""
    command = [release / "underfoot", "prepare", release]
    if old:
        command.append(old)
    environment = os.environ | {"NUMBA_CACHE_DIR": str((release / "code").resolve() / "cache")}
    try:
        run(*command, timeout=PREPARING_S, env=environment)
    except UnderfootError as error:
        raise UnderfootError(f"the new release fails its test, so nothing has changed: {error}") from None


def _package_of(wheel: Path) -> str:
    return wheel.name.partition("-")[0].lower()


def _installed_size(wheel: Path) -> int:
    with zipfile.ZipFile(wheel) as archive:
        return unpacked_size(archive)
