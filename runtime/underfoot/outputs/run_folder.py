"""The folder that one run's outputs share, and no other run's."""

import threading
from pathlib import Path
from weakref import WeakKeyDictionary

from underfoot.errors import OutputError
from underfoot.system.claims import stamped

from .base import RunInfo
from .places import folder_path

LABELS = "labels"
LOG = "frames.jsonl"
OVERLAY = "overlay.mkv"  # unlike MP4, it still plays if the run is killed


class RunFolder:
    """Nothing is created until there is a report to write."""

    def __init__(self, path: Path, *, resumed: bool) -> None:
        if path.exists() and not path.is_dir():
            raise OutputError(f"{path}: expected a folder to write to, found a file; choose another name")
        taken = [name for name in (LABELS, LOG, OVERLAY) if (path / name).exists()]
        if taken and not resumed:
            raise OutputError(f"{path} already holds {', '.join(taken)}; choose a new folder, or remove those")
        self.path = path
        self._ours = LOG in taken
        self._claiming = threading.Lock()

    def claim(self) -> None:
        """Call it before writing. The folder belongs to whichever run makes its log."""
        with self._claiming:
            if not self._ours:
                self.path.mkdir(parents=True, exist_ok=True)
                try:
                    (self.path / LOG).touch(exist_ok=False)
                except FileExistsError:
                    raise OutputError(f"{self.path} is taken by another run; choose a new folder") from None
                self._ours = True


_folders: WeakKeyDictionary[RunInfo, RunFolder] = WeakKeyDictionary()


def run_folder(run: RunInfo) -> RunFolder:
    """The same one for each output that asks. The service gets a new folder at each start."""
    if run not in _folders:
        path = folder_path(run.settings)
        assert path
        _folders[run] = RunFolder(stamped(path) if run.service_folder else path, resumed=run.resumed)
    return _folders[run]
