"""What ground lies ahead of an off-road robot or a drone."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# onnxruntime reads this once, on import, and otherwise reports usage to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# We report a bad file or camera ourselves, once; OpenCV and FFmpeg would add lines of their own.
os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")

from .errors import UnderfootError
from .system.offline_cores import guard_onnxruntime
from .version import __version__ as __version__

guard_onnxruntime()

if TYPE_CHECKING:
    from .camera.mounting import Mounting
    from .config.loading import load_config
    from .loop.loop import Loop
    from .model.labeler import Labeler
    from .model.result import Result
    from .report import Report, Status
    from .sources.opening import open_source

__all__ = ["Labeler", "Loop", "Mounting", "Report", "Result", "Status", "UnderfootError", "load_config", "open_source"]

_MODULES = {
    "Labeler": "model.labeler",
    "Result": "model.result",
    "Loop": "loop.loop",
    "Mounting": "camera.mounting",
    "load_config": "config.loading",
    "Report": "report",
    "Status": "report",
    "open_source": "sources.opening",
}


def __getattr__(name: str) -> Any:
    # On demand, so that `underfoot --help` need not wait for Numba, nor `Labeler` for OpenCV.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f".{_MODULES[name]}", __name__), name)
    return globals()[name]
