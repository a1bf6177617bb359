"""Optional dependencies."""

from importlib.util import find_spec

from underfoot.errors import UnderfootError

# The modules that each extra of pyproject.toml brings.
_MODULES = {
    "train": ("sklearn", "onnx", "skl2onnx", "skops"),
    "context": ("onnx", "torch"),
    "teacher": ("onnx", "torch", "transformers"),
    "cluster": ("distributed",),
    "ros": ("zenoh", "rosbags"),
    "record": ("mcap", "rosbags"),
    "view": ("aiohttp",),
    "mavlink": ("pymavlink", "serial"),
}


def require(extra: str) -> None:
    """Raise, with the command that mends it, unless this extra is installed."""
    missing = [module for module in _MODULES[extra] if find_spec(module) is None]
    if missing:
        raise UnderfootError(f"this needs {', '.join(missing)}; in underfoot's folder, run: pip install '.[{extra}]'")
