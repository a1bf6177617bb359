"""texton-bayes and texton-svm: the infrared paper's two classifiers."""

from collections.abc import Iterator

import numpy as np
from sklearn.utils.extmath import randomized_svd

from underfoot.extract import Textons
from underfoot.extract.resize import resized
from underfoot.extract.textons import Vocabulary, responses_of
from underfoot.paint import Fill

from ..dataset import Dataset
from ..graphs.histograms import HistogramSvm, NaiveBayes, shares
from ..model_writer import Compiled
from ..regions import marked_regions, true_contents
from .fit_svm import fit_svm
from .options import Options
from .rows import Rows
from .vocabulary import learn_vocabulary

AREA = 320 * 240  # the paper's frames; larger ones are shrunk to about this
REGIONS = {"bands": 4, "superpixels": 80}
MOST_FRAMES = 600
VOCABULARY_PIXELS = 300_000
MOST_ROWS = 2000  # marked regions, and as many automatic ones
PURITY = 0.6  # an automatic region teaches its main class if that covers this much of it
COMPONENTS = 128
BALANCE = 0.5


def train(dataset: Dataset, options: Options) -> Compiled:
    rng = np.random.default_rng(options.seed)
    dataset, classes = dataset.thinned(MOST_FRAMES), len(dataset.table.classes)
    width, height = dataset.working_size(AREA, (32, 16))
    extractor = Textons(
        _vocabulary(dataset, width, height, options, rng),
        width,
        height,
        segmentation=options.segmentation,
        regions=options.regions or REGIONS[options.segmentation],
    )
    marked, automatic = (Rows.joined(list(parts)) for parts in zip(*_regions(dataset, extractor), strict=True))
    # Bands mix classes, so the paper's method learns from marked regions alone.
    rows = marked.thinned(MOST_ROWS, rng, BALANCE)
    if options.segmentation != "bands":
        rows = Rows.joined([rows, automatic.thinned(MOST_ROWS, rng, BALANCE)])
        rows = rows[np.argsort(rows.frames, kind="stable")]
    dataset.require_examples(np.bincount(rows.labels, minlength=classes), "region of 200 pixels")
    classifier: NaiveBayes | HistogramSvm
    if options.method == "texton-bayes":
        classifier = fit_bayes(rows, classes)
    else:
        roots = np.sqrt(shares(rows.values))
        axes = randomized_svd(roots - roots.mean(0), min(COMPONENTS, *roots.shape), random_state=options.seed)[2].T
        classifier = HistogramSvm(
            fit_svm(Rows(roots @ axes, rows.labels, rows.frames), options.svm_c, options.svm_gamma or 2), axes
        )
    spec = options.spec(dataset, extractor, Fill(), np.bincount(rows.labels))
    return Compiled(classifier.to_onnx(), spec, classifier.memberships, [rows.thinned(500, rng).values], exceptions=0)


def fit_bayes(rows: Rows, classes: int) -> NaiveBayes:
    members = np.eye(classes, dtype=np.float32)[rows.labels]
    counts = 1 + (rows.values.T @ members).astype(float)  # Laplace smoothing
    candidates = [
        NaiveBayes(np.log(counts / counts.sum(0)), np.log(members.mean(0, np.float64)), evidence)
        for evidence in 2 ** np.arange(0, 9, 0.5)
    ]
    return min(candidates, key=lambda bayes: float(((bayes.memberships(rows.values) - members) ** 2).sum()))


def _vocabulary(dataset: Dataset, width: int, height: int, options: Options, rng: np.random.Generator) -> Vocabulary:
    samples = []
    for frame, _ in dataset.frames("Filtering"):
        responses = responses_of(resized(frame, 1, width, height), 1).reshape(-1, width * height)
        samples.append(responses[:, rng.integers(width * height, size=VOCABULARY_PIXELS // len(dataset.samples))].T)
    return learn_vocabulary(np.concatenate(samples), options.textons, options.seed)


def _regions(dataset: Dataset, extractor: Textons) -> Iterator[tuple[Rows, Rows]]:
    """The marked regions, as in the paper, and the automatic ones, which are what the model will meet."""
    extract = extractor.build(1)
    for number, (frame, labels) in enumerate(dataset.frames("Extracting")):
        features = extract(frame, 0)
        contents = true_contents(features, labels, len(dataset.table.classes))
        pure = contents.max(1) > np.maximum(PURITY * contents.sum(1), 0.05 * features.values.sum(1) / 2)
        values, truth = marked_regions(extractor, features, labels)
        automatic = Rows(features.values, contents.argmax(1), np.full(len(contents), number))[pure]
        yield Rows(values, truth, np.full(len(truth), number)), automatic
