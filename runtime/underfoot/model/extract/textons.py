"""A histogram of textons and intensities for each region of an infrared frame."""

from functools import cache
from typing import Annotated, Literal

import msgspec
import numpy as np

from underfoot.kernels.lanes import LANES
from underfoot.kernels.regions import intensity_bands, superpixels
from underfoot.kernels.team import ALONE, Team
from underfoot.kernels.textons import (
    FILTERS,
    INTENSITIES,
    REACH,
    SIGMAS,
    filter_bank,
    nearest_textons,
    region_histograms,
)

from .features import Extractor, Features, Settings
from .patches import LENGTHS, PatchDescriptor, describe_patches, nearest_patches, patch_grid
from .resize import resized

MAX_TEXTONS = 8192
Segmentation = Literal["superpixels", "bands"]
_Side = Annotated[int, msgspec.Meta(ge=64, le=2048, multiple_of=16)]


@cache
def _taps() -> np.ndarray:
    """Half of each Gaussian and of its derivatives, scaled by sigma so that all sizes respond alike."""
    taps = np.zeros((len(SIGMAS), 3, REACH + 1), np.float32)
    for index, sigma in enumerate(SIGMAS):
        distance = np.arange(-3 * sigma, 3 * sigma + 1) / sigma
        smooth = np.exp(-0.5 * distance**2)
        smooth /= smooth.sum()
        curve = (distance**2 - smooth @ distance**2) * smooth  # sums to zero, though its tails are cut
        taps[index, :, : 3 * sigma + 1] = np.stack([smooth, distance * smooth, curve])[:, 3 * sigma :]
    return taps


def _by_distance(vectors: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Terms that, with a pixel's raw responses and a 1, order scaled vectors by distance."""
    return np.concatenate([-2 * vectors * scales, (vectors**2).sum(-1, keepdims=True)], -1).astype(np.float32)


class Vocabulary(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Little-endian arrays. Textons and centres are responses multiplied by `scales`."""

    scales: bytes  # a float32 for each filter, or for each value of a patch's descriptor
    textons: bytes  # as many for each texton
    centres: bytes  # and for each centre
    lists: bytes  # centres x length uint16: the textons to try for a pixel nearest to each centre

    def __post_init__(self) -> None:
        if not self.scales or len(self.textons) % len(self.scales) or len(self.centres) % len(self.scales):
            raise ValueError("the vocabulary's textons and centres must have a value for each scale")
        scales, textons, centres, lists = self.arrays()
        if not (0 < len(textons) <= MAX_TEXTONS and len(centres) <= 1024):
            raise ValueError(f"the vocabulary must have up to {MAX_TEXTONS} textons and up to 1024 centres")
        if not 0 < lists.shape[1] <= len(textons) or lists.max() >= len(textons):
            raise ValueError("the vocabulary's lists must name its textons")
        if not all((np.abs(array) < 1e6).all() for array in (scales, textons, centres)):
            raise ValueError("the vocabulary holds a number out of range")

    @classmethod
    def of(cls, scales: np.ndarray, textons: np.ndarray, centres: np.ndarray, lists: np.ndarray) -> "Vocabulary":
        return cls(
            scales.astype("<f4").tobytes(),
            textons.astype("<f4").tobytes(),
            centres.astype("<f4").tobytes(),
            lists.astype("<u2").tobytes(),
        )

    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        textons, centres = (
            np.frombuffer(data, "<f4").reshape(-1, len(self.scales) // 4) for data in (self.textons, self.centres)
        )
        return (
            np.frombuffer(self.scales, "<f4"),
            textons,
            centres,
            np.frombuffer(self.lists, "<u2").reshape(len(centres), -1),
        )

    def search_tables(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        scales, textons, centres, lists = self.arrays()
        names = np.pad(lists, ((0, 0), (0, -lists.shape[1] % LANES)), "edge")
        blocks = _by_distance(textons[names], scales).reshape(len(centres), -1, LANES, FILTERS + 1)
        return _by_distance(centres, scales), blocks.transpose(0, 1, 3, 2).copy(), names


def responses_of(picture: np.ndarray, stride: int, team: Team = ALONE) -> np.ndarray:
    """3 Gaussians, 4 Laplacians, and derivatives across and down at two scales."""
    responses = np.empty((FILTERS, picture.shape[1] // stride, picture.shape[2] // stride), np.float32)
    team.run(filter_bank, 8 * responses.size, picture[0], _taps(), responses)
    return responses


class Textons(Settings, frozen=True, tag="textons"):
    vocabulary: Vocabulary
    width: Annotated[int, msgspec.Meta(ge=64, le=2048, multiple_of=32)] = 320
    height: _Side = 240
    stride: Literal[1, 2] = 2  # the paper counts every pixel; neighbours say nearly the same
    segmentation: Segmentation = "superpixels"
    regions: Annotated[int, msgspec.Meta(ge=1, le=256)] = 80
    looseness: Annotated[float, msgspec.Meta(ge=0.1, le=1000)] = 20.0  # of superpixels, in levels
    patches: PatchDescriptor | None = None  # to make words of, instead of the filters' responses
    counted: Literal["both", "words", "intensities"] = "both"

    def __post_init__(self) -> None:
        if len(self.vocabulary.scales) != 4 * (LENGTHS[self.patches] if self.patches else FILTERS):
            raise ValueError("the vocabulary does not suit its descriptor")

    @property
    def words(self) -> int:
        return len(self.vocabulary.textons) // len(self.vocabulary.scales)

    @property
    def columns(self) -> int:
        return self.words * (self.counted != "intensities") + INTENSITIES * (self.counted != "words")

    def input_shape(self, planes: int) -> tuple[int | None, ...]:
        return None, self.columns

    def build(self, planes: int, team: Team = ALONE) -> Extractor:
        scales, textons, _, _ = self.vocabulary.arrays()
        tables = (_by_distance(textons, scales),) if self.patches else self.vocabulary.search_tables()

        def extract(pixels: np.ndarray, quality: int) -> Features:
            picture = resized(pixels, 1, self.width, self.height, team)
            responses = responses_of(picture, self.stride, team)
            words = np.empty(responses.shape[1:], np.uint16)
            if self.patches:
                distances = describe_patches(picture[0], self.patches) @ tables[0][:, :-1].T + tables[0][:, -1]
                nearest = distances.argmin(1).reshape(patch_grid(picture.shape[1:]))
                words[:] = nearest[nearest_patches(picture.shape[1:], self.stride)]
            else:
                team.run(nearest_textons, 8 * responses.size, responses, *tables, words)
            regions, count = self._segment(picture[0], responses, quality)
            return Features(self.histograms(picture, words, regions, count), picture, regions=regions, words=words)

        return extract

    def histograms(self, picture: np.ndarray, words: np.ndarray, regions: np.ndarray, count: int) -> np.ndarray:
        counts = region_histograms(regions, count, words, self.words, picture[0])
        first = self.words * (self.counted == "intensities")
        return np.ascontiguousarray(counts[:, first : first + self.columns])

    def _segment(self, grey: np.ndarray, responses: np.ndarray, quality: int) -> tuple[np.ndarray, int]:
        if self.segmentation == "bands":
            return intensity_bands(grey, self.regions)[grey[:: self.stride, :: self.stride]], self.regions
        wanted = max(1, self.regions >> quality)
        down = min(max(1, round((wanted * self.height / self.width) ** 0.5)), wanted)
        across = round(wanted / down)
        return superpixels(responses[1], across, down, self.looseness, 4), across * down
