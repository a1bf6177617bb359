"""What the infrared paper's classifiers learn from: an extractor with a vocabulary, and its histograms of regions."""

import math
from functools import partial
from typing import Literal

import cv2
import numpy as np

from underfoot.model.extract import Textons
from underfoot.model.extract.patches import PATCH, STEP, PatchDescriptor, describe_patches, patch_grid
from underfoot.model.extract.resize import resized
from underfoot.model.extract.textons import responses_of
from underfoot_export.data.dataset import Dataset
from underfoot_export.scoring.regions import marked_regions, true_contents
from underfoot_export.training.methods import TextonOptions
from underfoot_export.training.shared.rows import Rows, over_frames

from .vocabulary import learn_vocabulary

AREA = 320 * 240  # the paper's frames; larger ones are shrunk to about this
REGIONS = {"bands": 4, "superpixels": 80}
MOST_FRAMES = 600
VOCABULARY_PIXELS = 300_000
VOCABULARY_PATCHES = 60_000
MOST_ROWS = 2000  # marked regions, and as many automatic ones
MOST_HELD = 15_000  # of either, to choose those from
PURITY = 0.6  # an automatic region teaches its main class if that covers this much of it
BALANCE = 0.5
_PATCHES: dict[str, PatchDescriptor] = {"sift": "sift", "grif": "grif"}
_COUNTED: dict[str, Literal["both", "intensities"]] = {"both": "both", "intensity": "intensities"}


def learn_extractor(dataset: Dataset, options: TextonOptions) -> Textons:
    patches = _PATCHES.get(options.words)
    words = 2 if options.words == "intensity" else options.textons  # intensities alone use none, and two is the least
    vocabulary = learn_vocabulary(single_features(dataset, options).values, words, options.seed, scaled=not patches)
    width, height = _working_size(dataset)
    return Textons(
        vocabulary,
        width=width,
        height=height,
        segmentation=options.segmentation,
        regions=options.regions or REGIONS[options.segmentation],
        patches=patches,
        counted=_COUNTED.get(options.words, "words"),
    )


def region_rows(dataset: Dataset, extractor: Textons, seed: int) -> Rows:
    """A histogram and a label for each region to learn from."""
    rng = np.random.default_rng(seed)
    dataset = dataset.thinned(MOST_FRAMES)
    work = partial(_regions, extractor=extractor, per_frame=MOST_HELD / len(dataset.samples))
    marked, automatic = zip(*over_frames(work, dataset, seed), strict=True)
    rows = Rows.joined(marked).thinned(MOST_ROWS, rng, BALANCE)
    if extractor.segmentation != "bands":  # bands mix classes, so the paper's method learns from marked regions alone
        rows = Rows.joined([rows, Rows.joined(automatic).thinned(MOST_ROWS, rng, BALANCE)])
        rows = rows[np.argsort(rows.frames, kind="stable")]
    dataset.require_examples(np.bincount(rows.labels, minlength=len(dataset.table.classes)), "region of 200 pixels")
    return rows


def single_features(dataset: Dataset, options: TextonOptions) -> Rows:
    """A sample of what the words stand for, with the label under each, known or not."""
    dataset = dataset.thinned(MOST_FRAMES)
    patches = _PATCHES.get(options.words)
    total = VOCABULARY_PATCHES if patches else VOCABULARY_PIXELS
    per_frame = math.ceil(total / len(dataset.samples))
    work = partial(_singles, patches=patches, size=_working_size(dataset), per_frame=per_frame)
    return Rows.joined(over_frames(work, dataset, options.seed))


def _working_size(dataset: Dataset) -> tuple[int, int]:
    return dataset.working_size(AREA, steps=(32, 16))


def _singles(
    part: Dataset,
    first: int,
    rng: np.random.Generator,
    *,
    patches: PatchDescriptor | None,
    size: tuple[int, int],
    per_frame: int,
) -> Rows:
    found = []
    for number, (frame, labels) in enumerate(map(part.read, part.samples), first):
        picture = resized(frame, 1, *size)
        labels = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
        if patches:
            rows, columns = patch_grid(labels.shape)
            values = describe_patches(picture[0], patches)
            labels = labels[PATCH // 2 :: STEP, PATCH // 2 :: STEP][:rows, :columns]  # under each patch's middle
        else:
            values = responses_of(picture, 1).reshape(-1, labels.size).T
        chosen = rng.integers(labels.size, size=per_frame)
        found.append(Rows.of_frame(number, values[chosen], labels.ravel()[chosen]))
    return Rows.joined(found)


def _regions(
    part: Dataset, first: int, rng: np.random.Generator, *, extractor: Textons, per_frame: float
) -> tuple[Rows, Rows]:
    """The marked regions, as in the paper, and the automatic ones, which are what the model will meet."""
    extract = extractor.build(1)
    marked = []
    automatic = []
    for number, (frame, labels) in enumerate(map(part.read, part.samples), first):
        features = extract(frame, 0)
        assert features.regions is not None
        marked.append(Rows.of_frame(number, *marked_regions(extractor, features, labels)))
        contents = true_contents(features, labels, len(part.table.classes))
        areas = np.bincount(features.regions.ravel(), minlength=len(contents))
        pure = contents.max(1) > np.maximum(PURITY * contents.sum(1), 0.05 * areas)
        automatic.append(Rows.of_frame(number, features.values, contents.argmax(1))[pure])
    most = int(per_frame * len(part.samples))
    return Rows.joined(marked).thinned(most, rng, BALANCE), Rows.joined(automatic).thinned(most, rng, BALANCE)
