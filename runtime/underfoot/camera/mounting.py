"""How the camera sits on the vehicle."""

import copy
from dataclasses import replace
from pathlib import Path
from typing import IO

import cv2
import numpy as np

from underfoot.errors import SetupError, UnderfootError
from underfoot.images.reading import open_image
from underfoot.limits import MIN_SIDE
from underfoot.model.result import Result

from .calibration import LensModel, read_lens
from .lens import Lens

_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
JPEG_NOISE = 60  # the most that compression brightens black beside white


class Mounting:
    """A camera's rotation, its crop (x, y, width, height), the mask of the vehicle's body, and its calibration.

    The crop, mask and calibration are of the frame as the camera gives it, unturned.
    """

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
        self._mask = _read_mask(mask) if mask else None
        self.lens: Lens | None = None
        if isinstance(calibration, Lens):
            self.lens = calibration
        elif calibration:
            self.lens = read_lens(Path(calibration), lens)
        self._bodies: dict[tuple[int, ...], np.ndarray] = {}  # by shape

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
        merged._bodies = {}
        return merged

    @property
    def frame_size(self) -> tuple[int, int] | None:
        """What the camera must give, if the mask or the calibration says."""
        if self.lens:
            return self.lens.size
        if self._mask is None:
            return None
        height, width = self._mask.shape
        return width, height

    def mask_png(self) -> bytes | None:
        """The mask as a file's bytes, white on black."""
        if self._mask is None:
            return None
        _, encoded = cv2.imencode(".png", 255 * self._mask)
        return encoded.tobytes()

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
        if self.rotation:
            pixels = np.atleast_3d(cv2.rotate(pixels, _TURNS[self.rotation]))
        return pixels

    def masked(self, result: Result) -> Result:
        """The result with the vehicle's own body unknown. Its labels and confidence are changed in place."""
        if self._mask is None:
            return result
        body = self.body(result.labels.shape)
        np.bitwise_or(result.labels, body, out=result.labels)
        cv2.subtract(result.confidence, body, dst=result.confidence)
        memberships = result.memberships.copy()
        memberships[self.body(memberships.shape[:2]) > 0] = 0
        return replace(result, memberships=memberships)

    def body(self, shape: tuple[int, ...]) -> np.ndarray:
        """255 wherever an upright map of this shape shows any of the vehicle, and 0 elsewhere."""
        if shape not in self._bodies:
            cover: np.ndarray = np.zeros(shape, np.float32)
            if self._mask is not None:
                upright = self.upright(self._mask[..., None]).astype(np.float32)
                cover = cv2.resize(upright, shape[::-1], interpolation=cv2.INTER_AREA)
            self._bodies[shape] = np.where(cover > 0, np.uint8(255), np.uint8(0))
        return self._bodies[shape]


def _read_mask(file: str | Path | IO[bytes]) -> np.ndarray:
    """1 on the vehicle's body: whatever is painted on a transparent picture, or else whatever is not black."""
    if isinstance(file, str):
        file = Path(file)
    with open_image(file) as image:
        try:
            colours = np.asarray(image.convert("RGBA"))
        except (OSError, SyntaxError):
            raise UnderfootError(f"{file}: the mask is truncated or damaged; save it again") from None
        black = JPEG_NOISE if image.format == "JPEG" else 0
    painted = colours[..., 3] > 0
    body = colours[..., :3].max(axis=2) > black if painted.all() else painted
    if body.all() or not body.any():
        found = "no black" if body.any() else "only black"
        raise UnderfootError(f"{file}: expected the vehicle's body in white on black, found {found}")
    return body.view(np.uint8)
