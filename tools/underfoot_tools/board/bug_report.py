"""Logs, config and versions in one zip file, without secrets and without pictures."""

import json
import platform
import zipfile
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec

from underfoot import UnderfootError
from underfoot.config.keys import marked, public
from underfoot.config.marks import Mark
from underfoot.system.files import whole_file
from underfoot.system.names import printable
from underfoot.system.redaction import HIDDEN, scrubbed
from underfoot_tools.firmware.kit import MANIFEST
from underfoot_tools.firmware.places import FIRST_BOOT, SERVICE
from underfoot_tools.firmware.programs import run

from .doctor import SHOW_UNIT, Doctor
from .store import PROFILE

COMMANDS = {
    "journal.txt": ("journalctl", "--no-pager", "--lines=5000", "-u", SERVICE, "-u", FIRST_BOOT),
    "status.txt": SHOW_UNIT,
}


def write_bug_report(path: Path, doctor: Doctor, findings: str) -> None:
    packages = sorted(f"{entry.name}=={entry.version}" for entry in metadata.distributions())
    texts = {"doctor.txt": findings, "versions.txt": "\n".join([platform.platform(), *packages])}
    if doctor.release:
        texts |= _texts_of_service(doctor.release)
    settings = _settings_in(doctor.config_path) if doctor.config_path else {}
    with whole_file(path) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in texts.items():
            if text:
                archive.writestr(name, _without_secrets(printable(text), settings) + "\n")
        if settings:  # written out afresh, since a comment may hold anything
            shown: dict[str, dict[str, Any]] = {}
            for key, value in settings.items():
                section, _, name = key.partition(".")
                shown.setdefault(section, {})[name] = public(key, value)
            archive.writestr("config.json", json.dumps(shown, indent=2, default=str) + "\n")


def _texts_of_service(release: Path) -> dict[str, str]:
    texts = {}
    for name, command in COMMANDS.items():
        with suppress(UnderfootError):
            texts[name] = run(*command)
    for name in (MANIFEST, PROFILE):
        texts[name] = (release / name).read_text()
    return texts


def _settings_in(path: Path) -> dict[str, Any]:
    """A config's values by keys such as "budget.ms", valid or not. A file that does not parse gives none."""
    settings: dict[str, Any] = {}
    with suppress(OSError, ValueError, msgspec.DecodeError):
        for section, table in msgspec.toml.decode(path.read_text("utf-8-sig")).items():
            if isinstance(table, dict):
                settings |= {f"{section}.{name}": value for name, value in table.items()}
            else:
                settings[section] = table
    return settings


def _without_secrets(text: str, settings: dict[str, Any]) -> str:
    """The text with the config's secrets hidden. Other programs and older releases write to the journal too."""
    addresses: list[str] = []
    for key in marked(Mark.ADDRESS):
        value = settings.get(key, [])
        addresses += map(str, value) if isinstance(value, list) else [str(value)]
    for key in marked(Mark.SECRET):
        if secret := str(settings.get(key, "")):
            text = text.replace(secret, HIDDEN)
    return scrubbed(text, *addresses)
