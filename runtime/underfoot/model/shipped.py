"""The models that come with underfoot. Wherever a model is named, it is one of these or else a path."""

from pathlib import Path

from underfoot.limits import Kind

FOLDER = Path(__file__).parents[1] / "models"
DEFAULT_MODELS: dict[Kind, str] = {"colour": "offroad", "grey": "offroad-mono"}
AERIAL_MODEL = "aerial-thermal"  # for thermal frames from a camera that looks down


def shipped_names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.onnx"))


def is_shipped(name: str) -> bool:
    return name in shipped_names()


def model_path(name: str) -> Path:
    return FOLDER / f"{name}.onnx" if is_shipped(name) else Path(name).expanduser()
