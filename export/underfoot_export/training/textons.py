"""texton-bayes and texton-svm: the infrared paper's two classifiers."""

from functools import partial

import cv2
import numpy as np
from sklearn.utils.extmath import randomized_svd

from underfoot.model.extract import Textons
from underfoot.model.extract.patches import PATCH, STEP, PatchDescriptor, describe_patches, patch_grid
from underfoot.model.extract.resize import resized
from underfoot.model.extract.textons import responses_of
from underfoot.model.paint import Fill
from underfoot_export.data.dataset import Dataset
from underfoot_export.graphs.histograms import HistogramSvm, NaiveBayes, shares
from underfoot_export.graphs.writer import Compiled
from underfoot_export.scoring.regions import marked_regions, true_contents

from .fit_svm import TOLERANCE, tuned_svm
from .options import Options
from .rows import Rows, over_frames
from .vocabulary import learn_vocabulary

AREA = 320 * 240  # the paper's frames; larger ones are shrunk to about this
REGIONS = {"bands": 4, "superpixels": 80}
MOST_FRAMES = 600
VOCABULARY_PIXELS, VOCABULARY_PATCHES = 300_000, 60_000
MOST_ROWS = 2000  # marked regions, and as many automatic ones
MOST_HELD = 15_000  # of either, to choose those from
PURITY = 0.6  # an automatic region teaches its main class if that covers this much of it
COMPONENTS = 128
BALANCE = 0.5
GAMMA = 2


def train(dataset: Dataset, options: Options) -> Compiled:
    return fit(dataset, options, *training_set(dataset, options))


def training_set(dataset: Dataset, options: Options) -> tuple[Textons, Rows]:
    rng, dataset = np.random.default_rng(options.seed), dataset.thinned(MOST_FRAMES)
    patches, words = _patches(options), 2 if options.words == "intensity" else options.textons
    extractor = Textons(
        learn_vocabulary(single_features(dataset, options).values, words, options.seed, scaled=not patches),
        *dataset.working_size(AREA, (32, 16)),
        segmentation=options.segmentation,
        regions=options.regions or REGIONS[options.segmentation],
        patches=patches,
        counted="both" if options.words == "both" else "intensities" if options.words == "intensity" else "words",
    )
    work = partial(_regions, extractor, MOST_HELD / len(dataset.samples))
    marked, automatic = (
        Rows.joined(list(parts)) for parts in zip(*over_frames(work, dataset, options.seed), strict=True)
    )
    # Bands mix classes, so the paper's method learns from marked regions alone.
    rows = marked.thinned(MOST_ROWS, rng, BALANCE)
    if options.segmentation != "bands":
        rows = Rows.joined([rows, automatic.thinned(MOST_ROWS, rng, BALANCE)])
        rows = rows[np.argsort(rows.frames, kind="stable")]
    dataset.require_examples(np.bincount(rows.labels, minlength=len(dataset.table.classes)), "region of 200 pixels")
    return extractor, rows


def fit(dataset: Dataset, options: Options, extractor: Textons, rows: Rows) -> Compiled:
    classifier: NaiveBayes | HistogramSvm
    if options.method == "texton-bayes":
        classifier = fit_bayes(rows, len(dataset.table.classes))
    else:
        short, axes = projected(rows, options.seed)
        classifier = HistogramSvm(tuned_svm(short, options, GAMMA), axes)
    spec, probes = options.spec(dataset, extractor, Fill(), np.bincount(rows.labels)), [rows.values[::8]]
    tolerance = TOLERANCE if options.method == "texton-svm" else Compiled.tolerance
    return Compiled(classifier.to_onnx(), spec, classifier.memberships, probes, tolerance=tolerance, exceptions=0)


def projected(rows: Rows, seed: int) -> tuple[Rows, np.ndarray]:
    """The rows as the SVM takes them, and the axes that they are on."""
    roots = np.sqrt(shares(rows.values))
    axes = randomized_svd(roots - roots.mean(0), min(COMPONENTS, *roots.shape), random_state=seed)[2].T
    return Rows(roots @ axes, rows.labels, rows.frames), axes


def fit_bayes(rows: Rows, classes: int) -> NaiveBayes:
    members = np.eye(classes, dtype=np.float32)[rows.labels]
    counts = 1 + (rows.values.T @ members).astype(float)  # Laplace smoothing
    candidates = [
        NaiveBayes(np.log(counts / counts.sum(0)), np.log(members.mean(0, np.float64)), evidence)
        for evidence in 2 ** np.arange(0, 9, 0.5)
    ]
    return min(candidates, key=lambda bayes: float(((bayes.memberships(rows.values) - members) ** 2).sum()))


def single_features(dataset: Dataset, options: Options) -> Rows:
    """A sample of what the words stand for, with the label under each, known or not."""
    patches, size = _patches(options), dataset.working_size(AREA, (32, 16))
    count = -(-(VOCABULARY_PATCHES if patches else VOCABULARY_PIXELS) // len(dataset.samples))
    return Rows.joined(list(over_frames(partial(_singles, patches, size, count), dataset, options.seed)))


def _patches(options: Options) -> PatchDescriptor | None:
    return options.words if options.words == "sift" or options.words == "grif" else None


def _singles(
    patches: PatchDescriptor | None,
    size: tuple[int, int],
    count: int,
    part: Dataset,
    first: int,
    rng: np.random.Generator,
) -> Rows:
    found = []
    for number, (frame, labels) in enumerate(map(part.read, part.samples), first):
        picture, labels = resized(frame, 1, *size), cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
        if patches:
            rows, columns = patch_grid(labels.shape)
            values, labels = (
                describe_patches(picture[0], patches),
                labels[PATCH // 2 :: STEP, PATCH // 2 :: STEP][:rows, :columns],
            )
        else:
            values = responses_of(picture, 1).reshape(-1, labels.size).T
        chosen = rng.integers(labels.size, size=count)
        found.append(Rows(values[chosen], labels.ravel()[chosen], np.full(count, number, np.int32)))
    return Rows.joined(found)


def _regions(extractor: Textons, most: float, part: Dataset, first: int, rng: np.random.Generator) -> tuple[Rows, Rows]:
    """The marked regions, as in the paper, and the automatic ones, which are what the model will meet."""
    extract, marked, automatic = extractor.build(1), [], []
    for number, (frame, labels) in enumerate(map(part.read, part.samples), first):
        features = extract(frame, 0)
        assert features.regions is not None
        contents = true_contents(features, labels, len(part.table.classes))
        areas = np.bincount(features.regions.ravel(), minlength=len(contents))
        pure = contents.max(1) > np.maximum(PURITY * contents.sum(1), 0.05 * areas)
        values, truth = marked_regions(extractor, features, labels)
        marked.append(Rows(values, truth, np.full(len(truth), number)))
        automatic.append(Rows(features.values, contents.argmax(1), np.full(len(contents), number))[pure])
    one, other = (Rows.joined(rows).thinned(int(most * len(rows)), rng, BALANCE) for rows in (marked, automatic))
    return one, other
