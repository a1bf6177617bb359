"""Dense cells: as a grid for a convolutional net, or as rows for any classifier."""

from typing import Annotated, ClassVar

import msgspec
import numpy as np

from underfoot.kernels.cells import CELL, COLOUR_FEATURES, GREY_FEATURES, cell_statistics
from underfoot.kernels.context import COLOUR_CONTEXT, GREY_CONTEXT, ROW_VALUES, context_rows
from underfoot.kernels.halve import halved
from underfoot.kernels.team import ALONE, Team

from .features import Extractor, Features, Settings
from .resize import resized


class _Cells(Settings, frozen=True):
    """What both forms share: the working size, and the statistics of each cell."""

    painter: ClassVar[str] = "interpolate"

    width: Annotated[int, msgspec.Meta(ge=128, le=2048, multiple_of=128)] = 256
    height: Annotated[int, msgspec.Meta(ge=64, le=2048, multiple_of=32)] = 128
    upright: bool = True  # the sky is up, so a cell's height in the frame is a feature; otherwise its plain level is

    def _statistics(self, pixels: np.ndarray, planes: int, team: Team) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cells' statistics, the working picture, and that at half size."""
        picture = resized(pixels, planes=planes, width=self.width, height=self.height, team=team)
        guide = halved(picture)
        return cell_statistics(picture, guide, self.upright), picture, guide


class CellGrid(_Cells, frozen=True, tag="cell-grid"):
    """The statistics as planes, for a net that looks at a cell's surroundings itself."""

    def features(self, planes: int) -> int:
        return COLOUR_FEATURES if planes == 3 else GREY_FEATURES

    def input_shape(self, planes: int) -> tuple[int | None, ...]:
        return 1, self.features(planes), self.height // CELL, self.width // CELL

    def build(self, planes: int, team: Team = ALONE) -> Extractor:
        def extract(pixels: np.ndarray, quality: int) -> Features:
            statistics, picture, guide = self._statistics(pixels, planes, team)
            return Features(statistics[None], picture, grid=statistics.shape[1:], guide=guide)

        return extract


def _averages(count: int, bells: list[tuple[float, float]]) -> np.ndarray:
    """For each (shift, deviation) in cells, the matrix that takes Gaussian averages along one axis."""
    offsets = np.arange(count) - np.arange(count)[:, None]
    weights = np.array([np.exp(-0.5 * ((offsets - shift) / deviation) ** 2) + 1e-12 for shift, deviation in bells])
    return (weights / weights.sum(2, keepdims=True)).astype(np.float32)


class CellRows(_Cells, frozen=True, tag="cells"):
    """A row for each cell of twice the size, with averages of its surroundings."""

    @property
    def columns(self) -> int:
        return ROW_VALUES

    def input_shape(self, planes: int) -> tuple[int | None, ...]:
        return None, ROW_VALUES

    def build(self, planes: int, team: Team = ALONE) -> Extractor:
        side = 2 * CELL
        rows = self.height // side
        columns = self.width // side
        # Near, wide, above, below and the whole frame.
        down = _averages(rows, [(0, 1), (0, 2.5), (-3, 1.5), (3, 1.5), (0, 1e3)])
        across = _averages(columns, [(0, 1.5), (0, 5), (0, 2), (0, 2), (0, 1e3)]).transpose(0, 2, 1).copy()
        context = COLOUR_CONTEXT if planes == 3 else GREY_CONTEXT
        y, x = np.indices((rows, columns), np.float32)
        centres = (np.column_stack([x.ravel(), y.ravel()]) + 0.5) * side - 0.5

        def extract(pixels: np.ndarray, quality: int) -> Features:
            statistics, picture, guide = self._statistics(pixels, planes, team)
            values = context_rows(halved(statistics), context=context, down=down, across=across)
            return Features(values, picture, points=centres, grid=(rows, columns), guide=guide)

        return extract
