"""Calibration files, as ROS, OpenCV or Kalibr saves them."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from underfoot.errors import UnderfootError

from .lens import Lens

LensModel = Literal["pinhole", "fisheye"]
MAX_BYTES = 8 << 20
# What calibration tools call each entry, in lower case and without underscores.
_NAMES = {
    "matrix": ("cameramatrix", "k", "mtx", "intrinsicmatrix"),
    "distortion": ("distortioncoefficients", "distortioncoeffs", "distcoeffs", "distcoeff", "distortion", "d", "dist"),
    "width": ("imagewidth", "width"),
    "height": ("imageheight", "height"),
}
_MODELS = {
    "plumb_bob": "pinhole",
    "rational_polynomial": "pinhole",
    "radtan": "pinhole",
    "none": "pinhole",
    "equidistant": "fisheye",
    "fisheye": "fisheye",
}
_OPENCV_FISHEYE_FLAG = {"0": "pinhole", "1": "fisheye"}
_COEFFICIENT_COUNTS = {"pinhole": (4, 5, 8, 12, 14), "fisheye": (4,)}


def read_lens(path: Path, model: LensModel | None = None) -> Lens:
    """The lens in a YAML, XML or INI calibration. `model` settles what the file leaves open."""
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise UnderfootError(f"{path}: expected a calibration file of at most 8 MB; calibrate the camera first")
    return lens_from(partial(_entries, path), str(path), model)


def lens_from(read: Callable[[], dict[str, Any]], path: str, model: LensModel | None) -> Lens:
    """`read` gives entries under the names in `_NAMES`, and `path` says in an error where they are from."""
    try:
        entries = read()
        values = _required_values(entries)
        matrix = _numbers(values["matrix"]).reshape(3, 3)
        distortion = _numbers(values["distortion"])
        width = int(_numbers(values["width"])[0])
        height = int(_numbers(values["height"])[0])
        _check_plausible(matrix, distortion, (width, height))
        stated = _stated_model(path, entries)
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        cause = " ".join(str(error).split())[:150]
        raise UnderfootError(
            f"{path}: expected camera_matrix, distortion_coefficients, image_width and image_height, as ROS or OpenCV "
            f"writes them ({cause}); add them, or calibrate again"
        ) from None
    settled = _settled_model(path, stated=stated, asked=model, coefficients=len(distortion))
    distortion = _fitted(path, distortion, settled)
    return Lens(size=(width, height), matrix=matrix, distortion=distortion, fisheye=settled == "fisheye")


def _entries(path: Path) -> dict[str, Any]:
    """The file's top-level entries, under names like those of `_NAMES`. Every value is still text."""
    text = path.read_text("utf-8-sig").strip()
    read = _xml_entries if text.startswith("<") else _ini_entries if "[image]" in text.lower() else _yaml_entries
    entries = read(text)
    if cameras := [entry for name, entry in entries.items() if re.fullmatch(r"cam\d+", name)]:
        _refuse_several(len(cameras))
        entries = _kalibr_entries(cameras[0])
    return {re.sub("[_ ]", "", name).lower(): value for name, value in entries.items()}


def _refuse_several(cameras: int) -> None:
    if cameras > 1:
        raise ValueError(f"it holds {cameras} cameras, so keep only this one's part")


def _kalibr_entries(camera: dict[str, Any]) -> dict[str, Any]:
    if camera.get("camera_model", "pinhole") != "pinhole":
        raise ValueError(f"Kalibr's model {camera['camera_model']} is not known, but pinhole is")
    fx, fy, cx, cy = camera["intrinsics"]
    width, height = camera["resolution"]
    return camera | {"k": [fx, 0, cx, 0, fy, cy, 0, 0, 1], "width": width, "height": height}


def _ini_entries(text: str) -> dict[str, Any]:
    """ROS's ost.txt, in which each name has a line of its own, and numbers follow it."""
    _, *blocks = re.split(r"(?m)^[ \t]*([A-Za-z\[#].*)", text)
    names = [name.strip() for name in blocks[::2]]
    _refuse_several(sum(name.lower() == "camera matrix" for name in names))
    return dict(zip(names, map(str.split, blocks[1::2]), strict=True))


def _xml_entries(text: str) -> dict[str, Any]:
    from defusedxml import ElementTree

    try:
        return {node.tag: node.findtext("data", node.text or "").split() for node in ElementTree.fromstring(text)}
    except ElementTree.ParseError as error:
        raise ValueError(error) from None


def _yaml_entries(text: str) -> dict[str, Any]:
    from underfoot.system.plain_yaml import first_mapping

    return first_mapping(text.replace("%YAML:", "#", 1))  # OpenCV's first line is not YAML


def _required_values(entries: dict[str, Any]) -> dict[str, Any]:
    values = {}
    for what, names in _NAMES.items():
        present = [name for name in names if name in entries]
        if present:
            values[what] = entries[present[0]]
    missing = [what for what in _NAMES if what not in values]
    if missing:
        raise ValueError(f"it gives no {' or '.join(missing)}")
    return values


def _numbers(value: Any) -> np.ndarray:
    return np.array(value["data"] if isinstance(value, dict) else value, float).ravel()


def _check_plausible(matrix: np.ndarray, distortion: np.ndarray, size: tuple[int, int]) -> None:
    centre = matrix[:2, 2]
    centre_is_inside = ((centre > 0) & (centre < size)).all()
    is_focused = all(1 < focal_length < 1e6 for focal_length in matrix.diagonal()[:2])
    if not (centre_is_inside and is_focused and np.isfinite(distortion).all()):
        raise ValueError("its numbers are those of no camera")


def _stated_model(path: str, entries: dict[str, Any]) -> str | None:
    # XML gives each value as a list of words.
    name = "".join(entries.get("distortionmodel", "")).lower()
    if not name:
        return _OPENCV_FISHEYE_FLAG.get("".join(entries.get("fisheyemodel", "")))
    if name not in _MODELS:
        raise UnderfootError(f"{path}: expected one of the models {', '.join(_MODELS)}, found {name[:40]}")
    return _MODELS[name]


def _settled_model(path: str, *, stated: str | None, asked: LensModel | None, coefficients: int) -> str:
    if not stated and not asked and coefficients in _COEFFICIENT_COUNTS["fisheye"]:
        raise UnderfootError(f"{path}: four coefficients may be either; set mounting.lens to fisheye or pinhole")
    found = stated or asked or "pinhole"
    if asked and found != asked:
        raise UnderfootError(f"{path}: expected a {asked} lens, found a {found} one; correct mounting.lens")
    return found


def _fitted(path: str, distortion: np.ndarray, model: str) -> np.ndarray:
    """As many coefficients as the model takes. Drivers give none for a rectified picture, or pad them with zeros."""
    counts = _COEFFICIENT_COUNTS[model]
    used = len(distortion) if len(distortion) in counts else len(np.trim_zeros(distortion, "b"))
    if used > max(counts):
        raise UnderfootError(f"{path}: expected at most {max(counts)} coefficients for a {model} lens, found {used}")
    return np.pad(distortion[:used], (0, min(count for count in counts if count >= used) - used))
