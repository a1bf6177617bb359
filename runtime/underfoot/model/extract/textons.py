"""A histogram of textons and intensities for each region of an infrared frame."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, ClassVar, Literal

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
MAX_CENTRES = 1024
SUPERPIXEL_ROUNDS = 4
Segmentation = Literal["superpixels", "bands"]
_Side = Annotated[int, msgspec.Meta(ge=64, le=2048, multiple_of=16)]
_WordFinder = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from a grey picture and its responses to their words


@cache
def _taps() -> np.ndarray:
    """Half of each Gaussian and of its derivatives, scaled by sigma so that all sizes respond alike."""
    taps = np.zeros((len(SIGMAS), 3, REACH + 1), np.float32)
    for index, sigma in enumerate(SIGMAS):
        distance = np.arange(-3 * sigma, 3 * sigma + 1) / sigma
        smooth = np.exp(-0.5 * distance**2)
        smooth /= smooth.sum()
        first = distance * smooth
        second = (distance**2 - smooth @ distance**2) * smooth  # sums to zero, though its tails are cut
        taps[index, :, : 3 * sigma + 1] = np.stack([smooth, first, second])[:, 3 * sigma :]
    return taps


def _by_distance(vectors: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Terms that, with a pixel's raw responses and a 1, order scaled vectors by distance."""
    return np.concatenate([-2 * vectors * scales, (vectors**2).sum(-1, keepdims=True)], -1).astype(np.float32)


class Vocabulary(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A model's words, as little-endian arrays. Textons and centres are responses multiplied by `scales`."""

    scales: bytes  # a float32 for each filter, or for each value of a patch's descriptor
    textons: bytes  # as many for each texton
    centres: bytes  # and for each centre
    lists: bytes  # centres x length uint16: the textons to try for a pixel nearest to each centre

    def __post_init__(self) -> None:
        if not self.scales or len(self.textons) % len(self.scales) or len(self.centres) % len(self.scales):
            raise ValueError("the vocabulary's textons and centres must have a value for each scale")
        scales, textons, centres, lists = self.arrays()
        if not (0 < len(textons) <= MAX_TEXTONS and len(centres) <= MAX_CENTRES):
            raise ValueError(f"the vocabulary must have up to {MAX_TEXTONS} textons and up to {MAX_CENTRES} centres")
        if not 0 < lists.shape[1] <= len(textons) or lists.max() >= len(textons):
            raise ValueError("the vocabulary's lists must name its textons")
        if not all((np.abs(array) < 1e6).all() for array in (scales, textons, centres)):
            raise ValueError("the vocabulary holds a number out of range")

    @classmethod
    def of(cls, scales: np.ndarray, textons: np.ndarray, centres: np.ndarray, lists: np.ndarray) -> "Vocabulary":
        return cls(
            scales=scales.astype("<f4").tobytes(),
            textons=textons.astype("<f4").tobytes(),
            centres=centres.astype("<f4").tobytes(),
            lists=lists.astype("<u2").tobytes(),
        )

    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The four fields as arrays, in their order."""
        scales = np.frombuffer(self.scales, "<f4")
        textons = np.frombuffer(self.textons, "<f4").reshape(-1, len(scales))
        centres = np.frombuffer(self.centres, "<f4").reshape(-1, len(scales))
        lists = np.frombuffer(self.lists, "<u2").reshape(len(centres), -1)
        return scales, textons, centres, lists

    def search_tables(self) -> dict[str, np.ndarray]:
        """The tables that `nearest_textons` takes, by name."""
        scales, textons, centres, lists = self.arrays()
        names = np.pad(lists, ((0, 0), (0, -lists.shape[1] % LANES)), "edge")
        blocks = _by_distance(textons[names], scales).reshape(len(centres), -1, LANES, FILTERS + 1)
        return {"centres": _by_distance(centres, scales), "lists": blocks.transpose(0, 1, 3, 2).copy(), "names": names}


def responses_of(picture: np.ndarray, stride: int, team: Team = ALONE) -> np.ndarray:
    """The filter bank's responses: 3 Gaussians, 4 Laplacians, and derivatives across and down at two scales."""
    responses = np.empty((FILTERS, picture.shape[1] // stride, picture.shape[2] // stride), np.float32)
    team.run(filter_bank, 8 * responses.size, grey=picture[0], taps=_taps(), responses=responses)
    return responses


class Textons(Settings, frozen=True, tag="textons"):
    """The infrared paper's features: a row of counts for each region."""

    painter: ClassVar[str] = "fill"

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
    def _counted_columns(self) -> range:
        """The columns that the graph takes, of a histogram of words and then of intensities."""
        first = self.words if self.counted == "intensities" else 0
        end = self.words if self.counted == "words" else self.words + INTENSITIES
        return range(first, end)

    @property
    def columns(self) -> int:
        return len(self._counted_columns)

    def input_shape(self, planes: int) -> tuple[int | None, ...]:
        return None, self.columns

    def build(self, planes: int, team: Team = ALONE) -> Extractor:
        find_words = self._patch_finder(self.patches) if self.patches else self._texton_finder(team)

        def extract(pixels: np.ndarray, quality: int) -> Features:
            picture = resized(pixels, planes=1, width=self.width, height=self.height, team=team)
            responses = responses_of(picture, self.stride, team)
            words = find_words(picture[0], responses)
            regions, count = self._segment(picture[0], responses, quality)
            values = self.histograms(picture, words=words, regions=regions, count=count)
            return Features(values, picture, regions=regions, words=words)

        return extract

    def histograms(self, picture: np.ndarray, words: np.ndarray, regions: np.ndarray, count: int) -> np.ndarray:
        """The graph's row for each of `count` regions."""
        counts = region_histograms(regions, count=count, words=words, textons=self.words, grey=picture[0])
        kept = self._counted_columns
        return np.ascontiguousarray(counts[:, kept.start : kept.stop])

    def _texton_finder(self, team: Team) -> _WordFinder:
        tables = self.vocabulary.search_tables()

        def find(grey: np.ndarray, responses: np.ndarray) -> np.ndarray:
            words = np.empty(responses.shape[1:], np.uint16)
            team.run(nearest_textons, 8 * responses.size, responses=responses, words=words, **tables)
            return words

        return find

    def _patch_finder(self, descriptor: PatchDescriptor) -> _WordFinder:
        scales, textons, _, _ = self.vocabulary.arrays()
        terms = _by_distance(textons, scales)

        def find(grey: np.ndarray, responses: np.ndarray) -> np.ndarray:
            distances = describe_patches(grey, descriptor) @ terms[:, :-1].T + terms[:, -1]
            nearest = distances.argmin(1).reshape(patch_grid(grey.shape))
            return nearest[nearest_patches(grey.shape, self.stride)].astype(np.uint16)

        return find

    def _segment(self, grey: np.ndarray, responses: np.ndarray, quality: int) -> tuple[np.ndarray, int]:
        """The region of each place that has responses, and how many regions there are."""
        if self.segmentation == "bands":
            band_of_level = intensity_bands(grey, self.regions)
            return band_of_level[grey[:: self.stride, :: self.stride]], self.regions
        wanted = max(1, self.regions >> quality)
        down = min(max(1, round((wanted * self.height / self.width) ** 0.5)), wanted)
        across = round(wanted / down)
        blurred = responses[1]
        regions = superpixels(blurred, across=across, down=down, looseness=self.looseness, rounds=SUPERPIXEL_ROUNDS)
        return regions, across * down
