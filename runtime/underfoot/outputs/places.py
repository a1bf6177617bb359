"""Where the settings say to write."""

from pathlib import Path

from underfoot.config.settings import Settings


def folder_path(settings: Settings) -> Path | None:
    folder = settings.output.folder
    return Path(folder) if folder and not _is_mcap(folder) else None


def recording_path(settings: Settings) -> Path | None:
    """`output.folder` may name a recording too."""
    name = settings.output.folder if _is_mcap(settings.output.folder) else settings.record.file
    return Path(name) if name else None


def _is_mcap(name: str | None) -> bool:
    return Path(name or "").suffix.lower() == ".mcap"
