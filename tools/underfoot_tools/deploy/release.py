"""The code that goes to a board, and the wheels that it needs there."""

import os
import shutil
import sys
import zipfile
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from underfoot import UnderfootError
from underfoot.system.files import cache_home
from underfoot_tools.firmware.kit import short_digest, unpacked_size
from underfoot_tools.firmware.profiles import Board, System
from underfoot_tools.firmware.programs import run

PACKAGES = ("underfoot", "underfoot_export", "underfoot_tools", "firmware_cfg")
MACHINES = {"arm64": "aarch64", "amd64": "x86_64"}
MAX_BYTES = 1 << 30


def code_files(wheel: Path | None, scratch: Path) -> dict[str, Path]:
    """A kit's code: that of a release's wheel, or else of the running copy, whether installed or a checkout."""
    files = {}
    for package in PACKAGES:
        folder = _unpacked(wheel, scratch) / package if wheel else _own_folder(package)
        for path in sorted(folder.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith("."):
                files[f"code/{path.relative_to(folder.parent).as_posix()}"] = path
    return files


def _own_folder(package: str) -> Path:
    spec = find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent


def _unpacked(wheel: Path, scratch: Path) -> Path:
    folder = scratch / "release"
    if not folder.exists():
        try:
            with zipfile.ZipFile(wheel) as archive:
                if "firmware_cfg/launcher" not in archive.namelist():
                    raise zipfile.BadZipFile("it holds other packages")
                if unpacked_size(archive) > MAX_BYTES:
                    raise zipfile.BadZipFile("it is too large")
                archive.extractall(folder)  # checks each file's CRC
        except zipfile.BadZipFile as error:
            raise UnderfootError(f"{wheel}: expected a whole wheel of underfoot ({error}); copy it again") from None
    return folder


def pins_of(code: dict[str, Path], system: System) -> list[str]:
    """The wheels that this code wants on that system, each as name==version."""
    return code[f"code/firmware_cfg/wheels/{system.name}.txt"].read_text().split()


def cache_folder() -> Path:
    return cache_home() / "underfoot" / "wheels"


def wheel_files(
    pins: list[str], *, board: Board, system: System, offered: Path | None, say: Callable[[str], None]
) -> dict[str, Path]:
    """A kit's wheels. They are fetched once, from the offered folder or the package index, and then kept."""
    folder = cache_folder() / f"{system.name}-{board.architecture}-{short_digest(pins)}"
    if not folder.exists():
        say(f"Fetching {len(pins)} wheels for {system.about}.")
        options = _platform_options(board, system)
        if offered:
            options += ["--no-index", f"--find-links={offered}"]
        _download(pins, options, folder)
    return {f"wheels/{path.name}": path for path in folder.glob("*.whl")}


def _platform_options(board: Board, system: System) -> list[str]:
    """pip's options for wheels that run there. It takes only the tags that it is given, so each is listed."""
    machine = MACHINES[board.architecture]
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, system.glibc + 1))]
    return [f"--python-version={system.python}", *(f"--platform={tag}_{machine}" for tag in tags)]


def _download(pins: list[str], options: list[str], folder: Path) -> None:
    partial = folder.with_suffix(f".{os.getpid()}")
    pip = (sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", "--dest", partial)
    try:
        run(*pip, *options, *pins, timeout=3600)
        partial.rename(folder)
    except UnderfootError as error:
        raise UnderfootError(
            f"cannot fetch the board's wheels ({error}); connect to a network once, or pass --wheels FOLDER"
        ) from None
    finally:
        shutil.rmtree(partial, ignore_errors=True)
