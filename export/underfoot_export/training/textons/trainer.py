"""texton-bayes and texton-svm: the infrared paper's two classifiers."""

from dataclasses import replace

import numpy as np
from sklearn.utils.extmath import randomized_svd

from underfoot.model.extract import Textons
from underfoot.model.paint import Fill
from underfoot_export.data.dataset import Dataset
from underfoot_export.graphs.histograms import HistogramSvm, NaiveBayes, shares
from underfoot_export.graphs.writer import Compiled
from underfoot_export.training.methods import TextonOptions, TextonSvmOptions
from underfoot_export.training.shared.fit_svm import TOLERANCE, tuned_svm
from underfoot_export.training.shared.rows import Rows
from underfoot_export.training.shared.spec import model_spec

from .histograms import learn_extractor, region_rows

COMPONENTS = 128
GAMMA = 2


def train_bayes(dataset: Dataset, options: TextonOptions) -> Compiled:
    extractor = learn_extractor(dataset, options)
    rows = region_rows(dataset, extractor, options.seed)
    bayes = fit_bayes(rows, len(dataset.table.classes))
    return _compiled(bayes, rows, dataset=dataset, options=options, extractor=extractor)


def train_svm(dataset: Dataset, options: TextonSvmOptions) -> Compiled:
    extractor = learn_extractor(dataset, options)
    rows = region_rows(dataset, extractor, options.seed)
    short_rows, axes = projected(rows, options.seed)
    svm = HistogramSvm(tuned_svm(short_rows, options, GAMMA), axes)
    return replace(_compiled(svm, rows, dataset=dataset, options=options, extractor=extractor), tolerance=TOLERANCE)


def projected(rows: Rows, seed: int) -> tuple[Rows, np.ndarray]:
    """The rows as the SVM takes them, and the axes that they are on."""
    roots = np.sqrt(shares(rows.values))
    _, _, components = randomized_svd(roots - roots.mean(0), min(COMPONENTS, *roots.shape), random_state=seed)
    axes = components.T
    return replace(rows, values=roots @ axes), axes


def fit_bayes(rows: Rows, classes: int) -> NaiveBayes:
    """Naive Bayes, with the amount of evidence that gives its probabilities the least squared error."""
    members = np.eye(classes, dtype=np.float32)[rows.labels]
    counts = 1 + (rows.values.T @ members).astype(float)  # Laplace smoothing
    log_likelihoods = np.log(counts / counts.sum(0))
    log_priors = np.log(members.mean(0, np.float64))
    candidates = [NaiveBayes(log_likelihoods, log_priors, evidence) for evidence in 2 ** np.arange(0, 9, 0.5)]
    return min(candidates, key=lambda bayes: float(((bayes.memberships(rows.values) - members) ** 2).sum()))


def _compiled(
    classifier: NaiveBayes | HistogramSvm, rows: Rows, *, dataset: Dataset, options: TextonOptions, extractor: Textons
) -> Compiled:
    return Compiled(
        graph=classifier.to_onnx(),
        spec=model_spec(dataset, options, extractor=extractor, painter=Fill(), weights=np.bincount(rows.labels)),
        source=classifier.memberships,
        probes=[rows.values[::8]],
        exceptions=0,
    )
