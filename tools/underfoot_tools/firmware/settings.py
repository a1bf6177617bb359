"""The user's config as it goes to a board, with every file that it names."""

import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import tomlkit

from underfoot import Config, UnderfootError
from underfoot.config.keys import marked
from underfoot.config.marks import Mark
from underfoot.model.shipped import is_shipped

from .kit import file_sha256

CONFIG = "vehicle.toml"
# A new config that is silent on these does not take them from the board.
KEPT_KEYS = ("source.address", "model.name", "view.host", "view.token", "ros.setup")
WRITABLE = ("/var/lib/underfoot/", "/media/", "/mnt/")  # as the unit allows


def read_document(path: Path) -> tomlkit.TOMLDocument:
    return tomlkit.parse(path.read_text("utf-8-sig"))


def value_of(document: Mapping[str, Any], key: str) -> Any:
    section, name = key.split(".")
    return document.get(section, {}).get(name)


def amend(document: tomlkit.TOMLDocument, values: Mapping[str, Any]) -> None:
    """Sets keys such as "budget.ms". The user's comments and layout stay."""
    for key, value in values.items():
        section, name = key.split(".")
        document.setdefault(section, tomlkit.table())[name] = value


def packed(name: str, files: dict[str, Path]) -> str:
    """Adds a file to a kit's, and gives its name there. The name follows its content, so that none replaces another."""
    if is_shipped(name):
        return name
    path = Path(name).expanduser()
    digest = file_sha256(path)[:8]
    stem = _plain(path.stem).removesuffix(f"-{digest}")
    stored = f"files/{stem}-{digest}{_plain(path.suffix)}"
    files[f"settings/{stored}"] = path
    return stored


def _plain(text: str) -> str:
    """A short piece of a file's name, in letters that every file system takes."""
    return re.sub(r"[^\w.-]", "_", text, flags=re.ASCII)[:60]


def pack_config(path: Path, config: Config, scratch: Path) -> dict[str, Path]:
    """A kit's files for a config. `config` is the file as loaded, and so has its paths in full."""
    document = read_document(path)
    files: dict[str, Path] = {}
    for key in marked(Mark.FILE, Mark.MODEL):
        section, name = key.split(".")
        if value_of(document, key):
            named = getattr(getattr(config, section), name)
            if isinstance(named, str):
                amend(document, {key: packed(named, files)})
            else:
                amend(document, {key: [packed(each, files) for each in named]})
    (scratch / CONFIG).write_text(tomlkit.dumps(document), "utf-8")
    return files | {"settings/incoming.toml": scratch / CONFIG}


def place_outputs(document: tomlkit.TOMLDocument) -> None:
    """Puts outputs in the service's state folder, since the settings' own folder is read-only to it."""
    for key in marked(Mark.OUTPUT):
        if given := value_of(document, key):
            place = PurePosixPath(WRITABLE[0], given)
            if not f"{place}/".startswith(WRITABLE) or ".." in place.parts or given.startswith("~"):
                raise UnderfootError(
                    f"expected {key} to be a plain name or to lie in {', '.join(WRITABLE)}, found {given}"
                )
            amend(document, {key: str(place)})
