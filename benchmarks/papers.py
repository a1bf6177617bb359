"""The papers' methods, beside the same steps from stock libraries."""

import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from msgspec import structs
from onnx import ModelProto
from scipy.spatial import KDTree
from skl2onnx import to_onnx as stock_to_onnx
from sklearn.cluster import KMeans
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from underfoot import Labeler
from underfoot.model.extract import Surf, Textons
from underfoot.model.file import open_session
from underfoot_export import to_onnx
from underfoot_export.data.dataset import Dataset
from underfoot_export.graphs.knn import Parzen
from underfoot_export.scoring.tally import evaluate
from underfoot_export.training import job
from underfoot_export.training.textons.vocabulary import exhaustive
from underfoot_tools.reports.tables import Table

from .common import Setup, race, to_grey

HEADER = ["Step", "Stock, ms", "Ours, ms", "Ratio"]


def run(setup: Setup) -> Iterator[Table]:
    if setup.opencv_python:
        yield from _surf(setup.opencv_python, setup.frames())
    yield _svm(setup)
    yield _knn(setup)
    root = setup.folder("naip-nir")
    valid = setup.dataset("naip-nir")
    if root and valid:
        yield from _textons(root, valid)


def _row(step: str, stock_ms: float, our_ms: float) -> list[object]:
    return [step, stock_ms, our_ms, stock_ms / our_ms]


def _descriptors(setup: Setup) -> np.ndarray:
    extract = Surf().build(1)
    return np.concatenate([extract(frame, 0).values for frame in setup.frames()])


def _runner(graph: ModelProto) -> Callable[[np.ndarray], object]:
    session = open_session(graph.SerializeToString())
    name = session.get_inputs()[0].name
    return lambda values: session.run(None, {name: values})


def _knn(setup: Setup) -> Table:
    found = _descriptors(setup)
    points = np.resize(found, (10_000, 36))
    queries = np.resize(found[::-1], (768, 36))
    labels = np.random.default_rng(0).integers(5, size=len(points))
    rows = []
    for k in (1, 3, 5):
        ours = _runner(Parzen.fitted(points, labels, 5, k).to_onnx())
        stock = NearestNeighbors(n_neighbors=k, algorithm="brute").fit(points)
        with threadpool_limits(1):
            rows.append(_row(f"k = {k}", *race([stock.kneighbors, ours], [queries] * 5)))
    title = "768 rows among 10,000 points: scikit-learn's search alone, and our whole graph"
    return Table(title, HEADER, rows, decimals=2)


def _opencv_surf(python: Path, frames: list[np.ndarray]) -> dict[str, Any]:
    """What opencv_surf.py finds in the frames, and its time."""
    with tempfile.TemporaryDirectory() as folder:
        given = Path(folder, "given.npz")
        found = Path(folder, "found.npz")
        np.savez(given, frames=[to_grey(frame) for frame in frames])
        script = Path(__file__).with_name("opencv_surf.py")
        subprocess.run([python.absolute(), script, given, found], check=True, capture_output=True)
        return dict(np.load(found))


def _surf(python: Path, frames: list[np.ndarray]) -> Iterator[Table]:
    theirs = _opencv_surf(python, frames)
    (our_ms,) = race([Labeler("surf-mlp")], frames)
    title = "A whole surf-mlp frame against OpenCV's points and descriptors alone"
    yield Table(title, HEADER, [_row("640x480", theirs["ms"], our_ms)], decimals=2)

    extract = Surf(threshold=400, subregions=4, window=20, sigma=3.3).build(1)
    matched = []
    cosines = []
    for index, frame in enumerate(frames):
        features = extract(frame, 0)
        points = theirs[f"points{index}"]
        assert features.points is not None
        if len(points) and len(features.points):
            distance, nearest = KDTree(points[:, :2]).query(features.points[:, :2])
            scale_ratio = points[nearest, 2] / features.points[:, 2]
            same = (distance <= 2) & (np.abs(np.log(scale_ratio)) < np.log(1.25))
            products = _as_opencv(features.values) * theirs[f"descriptors{index}"][nearest]
            matched += same.tolist()
            cosines += products.sum(axis=1)[same].tolist()
    rows = [
        ["Our points within 2 pixels and 25% of scale of one of OpenCV's", np.mean(matched)],
        ["Median cosine between their descriptors", np.median(cosines)],
    ]
    yield Table("Agreement with OpenCV at its settings", ["", "Value"], rows, decimals=3)


def _as_opencv(descriptors: np.ndarray) -> np.ndarray:
    """Descriptors in OpenCV's order. It turns an upright window by a quarter, which moves sub-regions, dx and dy."""
    turned = np.rot90(descriptors.reshape(-1, 4, 4, 4), -1, (1, 2))
    return (turned[..., [1, 0, 3, 2]] * (-1, 1, 1, 1)).reshape(-1, 64)


def _svm(setup: Setup) -> Table:
    rows = _descriptors(setup)[:8000]
    labels = np.random.default_rng(0).integers(5, size=len(rows))  # so that nearly every row is a support vector
    svc = SVC(C=4, gamma=8)
    if "probability" in svc.get_params():  # scikit-learn is retiring it
        svc.set_params(probability=True)
    svc.fit(rows, labels)
    stock = _runner(stock_to_onnx(svc, rows[:1], options={"zipmap": False}, target_opset=15))
    ours = _runner(to_onnx(svc))
    row = _row(f"{len(svc.support_)} support vectors, 768 rows", *race([stock, ours], [rows[:768]] * 3))
    return Table("The RBF SVM's graph", HEADER, [row], decimals=2)


def _stock_textons(vocabulary: KMeans, grey: np.ndarray) -> None:
    plane = grey.astype(np.float32)
    smooth = {sigma: cv2.GaussianBlur(plane, (0, 0), sigma) for sigma in (1, 2, 4, 8)}
    responses = [smooth[sigma] for sigma in (1, 2, 4)] + [cv2.Laplacian(picture, -1) for picture in smooth.values()]
    responses += [cv2.Sobel(smooth[sigma], -1, dx, 1 - dx) for sigma in (2, 4) for dx in (1, 0)]
    vocabulary.predict(np.dstack(responses).reshape(-1, 11))
    criteria = (cv2.TERM_CRITERIA_MAX_ITER, 10, 0)
    levels = plane.reshape(-1, 1)
    cv2.kmeans(levels, K=4, bestLabels=np.empty(0), criteria=criteria, attempts=1, flags=cv2.KMEANS_PP_CENTERS)


def _changed(labeler: Labeler, **settings: object) -> Labeler:
    """The same model, with these settings of its extractor."""
    extractor = structs.replace(labeler.spec.extractor, **settings)
    return Labeler(replace(labeler.model, spec=structs.replace(labeler.spec, extractor=extractor)))


def _textons(root: Path, valid: Dataset) -> Iterator[Table]:
    labelers = {}
    for method in ("texton-svm", "texton-bayes"):
        for segmentation in ("superpixels", "bands"):
            trained = job.run(job.Job(dataset=root, method=method, input="nir", options={"segmentation": segmentation}))
            labelers[f"{method}, {segmentation}"] = Labeler(trained.model)

    usual = labelers["texton-svm, superpixels"]
    extractor = usual.spec.extractor
    assert isinstance(extractor, Textons)
    exact = exhaustive(extractor.vocabulary)
    labelers["texton-svm, superpixels, exact search"] = _changed(usual, vocabulary=exact)
    labelers["the same, at every pixel"] = _changed(usual, vocabulary=exact, stride=1)
    rows = []
    for name, labeler in labelers.items():
        tally = evaluate(labeler, valid)
        regions = tally.regions
        shares = (
            regions.marked_right / regions.marked,
            regions.marked_area_right / regions.marked_area,
            regions.first_right / regions.automatic,
            regions.either_right / regions.automatic,
        )
        rows.append([name, tally.scores()["miou"], *(100 * share for share in shares)])
    yield Table("Textons on naip-nir/valid, %", ["Model", "mIoU", "Marked", "By area", "One candidate", "Two"], rows)

    frames = [cv2.resize(frame, (320, 240)) for frame, _ in valid.thinned(10).frames("Reading")]
    textons = extractor.vocabulary.arrays()[1]
    vocabulary = KMeans(len(textons), init=textons, max_iter=1, n_init=1).fit(textons)
    runners: list[Callable[[np.ndarray], object]] = [
        partial(_stock_textons, vocabulary),
        _changed(usual, width=320, height=240),
    ]
    with threadpool_limits(1):
        row = _row("320x240", *race(runners, frames, rounds=3))
    title = "A whole texton-svm frame against stock filters, textons and regions alone"
    yield Table(title, HEADER, [row], decimals=2)
