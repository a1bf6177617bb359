"""How the camera sits on the vehicle."""

import copy
from dataclasses import replace
from pathlib import Path
from typing import IO

import cv2
import numpy as np

from underfoot.errors import SetupError, UnderfootError
from underfoot.frames import MIN_SIDE
from underfoot.images.reading import open_image
from underfoot.model.result import Result

from .lens import Lens, LensModel, read_lens

_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class Mounting:
    """The crop (x, y, width, height), mask and calibration are of the frame as the camera gives it, unturned."""

    def __init__(
        self,
        rotation: int | None = None,
        crop: tuple[int, int, int, int] | None = None,
        mask: str | Path | IO[bytes] | None = None,
        calibration: str | Path | Lens | None = None,
        lens: LensModel | None = None,
    ) -> None:
        if rotation and rotation not in _TURNS:
            raise UnderfootError(f"expected a rotation of 0, 90, 180 or 270 degrees clockwise, found {rotation}")
        if crop and (min(crop[:2]) < 0 or min(crop[2:]) < MIN_SIDE):
            raise UnderfootError(
                f"expected a crop of x, y, width and height, at least {MIN_SIDE} pixels a side, found {list(crop)}"
            )
        self._rotation = rotation
        self.crop = crop
        self._mask = _read_mask(Path(mask) if isinstance(mask, str) else mask) if mask else None
        self.lens = calibration if isinstance(calibration, Lens) else None
        if calibration and not isinstance(calibration, Lens):
            self.lens = read_lens(Path(calibration), lens)
        self._sized: dict[tuple[int, ...], np.ndarray] = {}

    @property
    def rotation(self) -> int:
        return self._rotation or 0

    @property
    def has_mask(self) -> bool:
        return self._mask is not None

    def over(self, earlier: "Mounting") -> "Mounting":
        """This one, with each part that it leaves open taken from the earlier one."""
        merged = copy.copy(self)
        merged._rotation = earlier._rotation if self._rotation is None else self._rotation
        merged._mask = earlier._mask if self._mask is None else self._mask
        merged.crop = self.crop or earlier.crop
        merged.lens = self.lens or earlier.lens
        merged._sized = {}
        return merged

    @property
    def frame_size(self) -> tuple[int, int] | None:
        """What the camera must give, if the mask or the calibration says."""
        return self.lens.size if self.lens else None if self._mask is None else self._mask.shape[::-1]

    def mask_png(self) -> bytes | None:
        return None if self._mask is None else cv2.imencode(".png", 255 * self._mask)[1].tobytes()

    def upright(self, pixels: np.ndarray) -> np.ndarray:
        """Checked pixels, cropped and turned."""
        height, width = pixels.shape[:2]
        if self._mask is not None and self._mask.shape != (height, width):
            raise SetupError(
                f"expected a frame of the mask's size, {self._mask.shape[1]}x{len(self._mask)}, "
                f"found {width}x{height}; draw the mask on one of these frames"
            )
        if self.lens and self.lens.size != (width, height):  # another mode may be cropped, not only scaled
            raise SetupError(
                f"expected a frame of the calibration's size, {self.lens.size[0]}x{self.lens.size[1]}, "
                f"found {width}x{height}; set source.size to that, or calibrate in this mode"
            )
        if self.crop:
            x, y, across, down = self.crop
            if x + across > width or y + down > height:
                raise SetupError(
                    f"expected a frame that holds the crop {list(self.crop)}, found {width}x{height}; correct the crop"
                )
            pixels = pixels[y : y + down, x : x + across]
        return np.atleast_3d(cv2.rotate(pixels, _TURNS[self.rotation])) if self.rotation else pixels

    def masked(self, result: Result) -> Result:
        """With the vehicle's own body unknown."""
        if self._mask is None:
            return result
        body = self.body(result.labels.shape)
        np.bitwise_or(result.labels, body, out=result.labels)
        cv2.subtract(result.confidence, body, result.confidence)
        return replace(
            result, memberships=result.memberships * (self.body(result.memberships.shape[:2]) == 0)[..., None]
        )

    def body(self, shape: tuple[int, ...]) -> np.ndarray:
        """255 wherever an upright map of this shape shows any of the vehicle, and 0 elsewhere."""
        if shape not in self._sized:
            cover: np.ndarray = np.zeros(shape, np.float32)
            if self._mask is not None:
                upright = self.upright(self._mask[..., None]).astype(np.float32)
                cover = cv2.resize(upright, shape[::-1], interpolation=cv2.INTER_AREA)
            self._sized[shape] = (cover > 0) * np.uint8(255)
        return self._sized[shape]


def _read_mask(path: Path | IO[bytes]) -> np.ndarray:
    """The body is whatever is painted on a transparent picture, or else whatever is not black."""
    with open_image(path) as image:
        try:
            colours = np.asarray(image.convert("RGBA"))
        except (OSError, SyntaxError):
            raise UnderfootError(f"{path}: the mask is truncated or damaged; save it again") from None
        noise = 60 if image.format == "JPEG" else 0
    body = colours[..., 3] > 0 if not colours[..., 3].all() else colours[..., :3].max(2) > noise
    if body.all() or not body.any():
        raise UnderfootError(
            f"{path}: expected the vehicle's body in white on black, found {'no black' if body.any() else 'only black'}"
        )
    return body.view(np.uint8)
