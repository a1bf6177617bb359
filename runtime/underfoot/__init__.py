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
from .system.realtime import no_collection
from .version import __version__ as __version__

guard_onnxruntime()

if TYPE_CHECKING:
    from .build import Config, Loop, load_config
    from .camera.mounting import Mounting
    from .config.sections import AerialConfig, GroundConfig
    from .control.gate import Gate
    from .model.labeler import Labeler
    from .model.result import Result
    from .outputs.base import Sink
    from .products.cost_grid import CostGrid
    from .report import Report, Status
    from .sources.base import Frame, Source
    from .sources.opening import open_source

_MODULES = {
    "AerialConfig": "config.sections",
    "Config": "build",
    "CostGrid": "products.cost_grid",
    "Frame": "sources.base",
    "Gate": "control.gate",
    "GroundConfig": "config.sections",
    "Labeler": "model.labeler",
    "Loop": "build",
    "Mounting": "camera.mounting",
    "Report": "report",
    "Result": "model.result",
    "Sink": "outputs.base",
    "Source": "sources.base",
    "Status": "report",
    "load_config": "build",
    "open_source": "sources.opening",
}
__all__ = [
    "AerialConfig",
    "Config",
    "CostGrid",
    "Frame",
    "Gate",
    "GroundConfig",
    "Labeler",
    "Loop",
    "Mounting",
    "Report",
    "Result",
    "Sink",
    "Source",
    "Status",
    "UnderfootError",
    "load_config",
    "open_source",
]


def __getattr__(name: str) -> Any:
    # On demand, so that `underfoot --help` need not wait for Numba, nor `Labeler` for OpenCV.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with no_collection:  # libraries make many objects and no garbage
        module = import_module(f".{_MODULES[name]}", __name__)
    globals()[name] = getattr(module, name)
    return globals()[name]
