"""A camera's calibration, as ROS or OpenCV saved it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np

from underfoot.errors import UnderfootError

LensModel = Literal["pinhole", "fisheye"]
MAX_BYTES = 8 << 20
_NAMES = {
    "matrix": ("cameramatrix", "k", "mtx", "intrinsicmatrix"),
    "distortion": ("distortioncoefficients", "distcoeffs", "distcoeff", "d", "dist"),
    "width": ("imagewidth", "width"),
    "height": ("imageheight", "height"),
}
_MODELS = {"plumb_bob": "pinhole", "rational_polynomial": "pinhole", "equidistant": "fisheye", "fisheye": "fisheye"}


@dataclass(frozen=True, eq=False)
class Lens:
    """Rays have x to the right, y down and z ahead."""

    size: tuple[int, int]
    matrix: np.ndarray
    distortion: np.ndarray
    fisheye: bool = False

    def pixels(self, rays: np.ndarray) -> np.ndarray:
        """Valid for rays within `reach` of the axis."""
        project: Any = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
        points = np.ascontiguousarray(rays, float).reshape(-1, 1, 3)
        return project(points, np.zeros(3), np.zeros(3), self.matrix, self.distortion)[0].reshape(*rays.shape[:-1], 2)

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """Of unit length; nan where the calibration has none."""
        angles, radii = self._profile
        aim = wanted = self._from_axis(pixels)
        for _ in range(8):  # exact at once but for tangential distortion
            radius = np.linalg.norm(aim, axis=-1, keepdims=True) + 1e-12
            angle = np.interp(radius, radii, angles)
            rays = np.concatenate([aim / radius * np.sin(angle), np.cos(angle)], -1)
            aim = aim + (error := wanted - self._from_axis(self.pixels(rays)))
        return np.where(np.abs(error).max(-1, keepdims=True) * self.matrix[0, 0] < 0.5, rays, np.nan)

    @property
    def reach(self) -> float:
        """The angle from the axis up to which the calibration holds; further out, its polynomial folds back."""
        return float(self._profile[0][-1])

    @cached_property
    def _profile(self) -> tuple[np.ndarray, np.ndarray]:
        angles = np.radians(np.linspace(0, 89, 900))
        left, right = (
            self._from_axis(self.pixels(np.c_[side * np.sin(angles), 0 * angles, np.cos(angles)]))[:, 0]
            for side in (-1, 1)
        )
        radii = (right - left) / 2
        corner = np.linalg.norm(np.abs(self._from_axis(np.array([(0, 0), self.size]))).max(0))
        count = max(2, int(np.cumprod(np.r_[True, np.diff(radii) > 0] & (radii < 1.15 * corner)).sum()))
        return angles[:count], radii[:count]

    def _from_axis(self, pixels: np.ndarray) -> np.ndarray:
        return (pixels - self.matrix[:2, 2]) / self.matrix.diagonal()[:2]


def read_lens(path: Path, model: LensModel | None = None) -> Lens:
    """`model` settles what the file leaves open."""
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise UnderfootError(f"{path}: expected a calibration file of at most 8 MB; calibrate the camera first")
    try:
        entries = {str(key).replace("_", "").lower(): value for key, value in _entries(path).items()}
        found = {what: next((entries[n] for n in names if n in entries), None) for what, names in _NAMES.items()}
        if missing := [what for what, value in found.items() if value is None]:
            raise ValueError(f"it gives no {' or '.join(missing)}")
        matrix, distortion = _numbers(found["matrix"]).reshape(3, 3), _numbers(found["distortion"])
        size = int(_numbers(found["width"])[0]), int(_numbers(found["height"])[0])
        centred = ((matrix[:2, 2] > 0) & (matrix[:2, 2] < size)).all()
        if not (np.isfinite(distortion).all() and centred and all(1 < matrix[i, i] < 1e6 for i in (0, 1))):
            raise ValueError("its numbers are those of no camera")
    except (ValueError, TypeError, KeyError, IndexError, AttributeError, RecursionError) as error:
        raise UnderfootError(
            f"{path}: expected camera_matrix, distortion_coefficients, image_width and image_height, as ROS or OpenCV "
            f"writes them ({' '.join(str(error).split())[:150]}); add them, or calibrate again"
        ) from None
    return Lens(size, matrix, distortion, _is_fisheye(path, entries, len(distortion), model))


def _entries(path: Path) -> dict[str, Any]:
    import yaml
    from defusedxml import ElementTree

    class Plain(yaml.BaseLoader):  # reads every value as text and ignores tags, such as OpenCV's own
        def compose_node(self, parent: Any, index: Any) -> Any:
            if self.check_event(yaml.AliasEvent):
                raise ValueError("it uses aliases")
            return super().compose_node(parent, index)

    text = path.read_text("utf-8-sig").strip()
    try:
        if text.startswith("<"):
            return {node.tag: node.findtext("data", node.text or "").split() for node in ElementTree.fromstring(text)}
        # OpenCV's first line is not YAML; `ros2 topic echo` ends its message with a separator.
        return dict(next(filter(None, yaml.load_all(text.replace("%YAML:", "#", 1), Plain)), {}))
    except (yaml.YAMLError, ElementTree.ParseError) as error:
        raise ValueError(error) from None


def _numbers(value: Any) -> np.ndarray:
    return np.array(value["data"] if isinstance(value, dict) else value, float).ravel()


def _is_fisheye(path: Path, entries: dict[str, Any], count: int, model: LensModel | None) -> bool:
    said = "".join(entries.get("distortionmodel", "")).lower()
    if said and said not in _MODELS:
        raise UnderfootError(f"{path}: expected one of the models {', '.join(_MODELS)}, found {said[:40]}")
    flag = {"0": "pinhole", "1": "fisheye"}.get("".join(entries.get("fisheyemodel", "")))
    kind = _MODELS.get(said) or flag or model or ("pinhole" if count != 4 else None)
    if kind is None:
        raise UnderfootError(f"{path}: four coefficients may be either; set mounting.lens to fisheye or pinhole")
    if kind != (model or kind) or count not in ((4,) if kind == "fisheye" else (4, 5, 8, 12, 14)):
        raise UnderfootError(f"{path}: expected a {model or kind} lens, found a {kind} one of {count} coefficients")
    return kind == "fisheye"
