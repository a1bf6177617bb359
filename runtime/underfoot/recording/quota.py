"""Keeping recordings within a share of the disk."""

from pathlib import Path

from .parts import service_parts


class Quota:
    """It removes only what this run wrote; with `all_runs`, also what the service wrote under that name before."""

    def __init__(self, name: Path, megabytes: float | None, all_runs: bool) -> None:
        self.bytes = megabytes * 1e6 if megabytes else float("inf")
        earlier = service_parts(name) if all_runs else []
        self._files = [part.path for part in earlier]  # the oldest first
        self._serial = max((part.serial for part in earlier), default=0)

    def next_serial(self) -> int:
        self._serial += 1
        return self._serial

    def add(self, path: Path) -> None:
        self._files.append(path)

    def make_room(self, needed: float) -> None:
        """Removes the oldest, until this many bytes fit beside the rest."""
        sizes = {path: path.stat().st_size for path in self._files if path.exists()}
        total = sum(sizes.values()) + needed
        while sizes and total > self.bytes:
            oldest = next(iter(sizes))
            oldest.unlink()
            total -= sizes.pop(oldest)
        self._files = list(sizes)
