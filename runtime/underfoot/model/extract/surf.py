"""The strongest SURF point of each box, with its descriptor."""

from typing import Annotated, ClassVar, Literal

import msgspec
import numpy as np

from underfoot.kernels.surf_descriptors import describe
from underfoot.kernels.surf_points import FILTER_SIZES, hessian_layers, integrate, strongest_points
from underfoot.kernels.surf_turning import orientations
from underfoot.kernels.team import ALONE, Team

from .features import Extractor, Features, Settings
from .resize import resized

_SUMS = {"all": (0, 4), "signed": (0, 2), "absolute": (2, 4)}  # of dx, dy, |dx| and |dy|
_Side = Annotated[int, msgspec.Meta(ge=160, le=2048, multiple_of=16)]  # the widest filter must fit


class Surf(Settings, frozen=True, tag="surf"):
    """The ground-vehicle paper's features: a row for each interest point."""

    painter: ClassVar[str] = "spread"

    width: _Side = 640
    height: _Side = 480
    threshold: Annotated[float, msgspec.Meta(ge=0, le=1e6)] = 4.0  # on OpenCV's scale
    box: Annotated[int, msgspec.Meta(ge=4, le=256, multiple_of=2)] = 20
    subregions: Annotated[int, msgspec.Meta(ge=1, le=4)] = 3  # along each side of the descriptor
    # In scales. SURF has 20 and 3.3, made for matching one point; ground is told better by more of its texture.
    window: Annotated[float, msgspec.Meta(ge=8, le=80)] = 30.0
    sigma: Annotated[float, msgspec.Meta(ge=1, le=1000)] = 12.0
    oriented: bool = False
    sums: Literal["all", "signed", "absolute"] = "all"

    @property
    def columns(self) -> int:
        first, end = _SUMS[self.sums]
        return (end - first) * self.subregions**2

    def input_shape(self, planes: int) -> tuple[int | None, ...]:
        return None, self.columns

    def build(self, planes: int, team: Team = ALONE) -> Extractor:
        integral = np.zeros((self.height + 1, 2, self.width // 2 + 1), np.int32)
        layers = np.zeros((len(FILTER_SIZES), self.height // 2, self.width // 2), np.float32)

        def extract(pixels: np.ndarray, quality: int) -> Features:
            picture = resized(pixels, planes=1, width=self.width, height=self.height, team=team)
            integrate(picture[0], integral)
            team.run(hessian_layers, 4 * picture.size, integral=integral, layers=layers)
            points = strongest_points(layers, self.threshold, self.box)
            points = np.ascontiguousarray(points[:: 1 + 2 * quality])
            descriptors = np.empty((len(points), self.columns), np.float32)
            team.run(
                describe,
                1500 * len(points),
                integral=integral,
                points=points,
                angles=orientations(integral, points) if self.oriented else None,
                subregions=self.subregions,
                sums_kept=_SUMS[self.sums],
                window=self.window,
                sigma=self.sigma,
                descriptors=descriptors,
            )
            return Features(descriptors, picture, points=points)

        return extract
