"""Room on disk for as long as the program runs."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path


def scratch_folder() -> Path:
    """A new folder. It is in /var/tmp unless the user chose a place, since /tmp may be memory."""
    on_disk = os.access("/var/tmp", os.W_OK) and not os.environ.get("TMPDIR")
    folder = Path(tempfile.mkdtemp(prefix="underfoot-", dir="/var/tmp" if on_disk else None))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
