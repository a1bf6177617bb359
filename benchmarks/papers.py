"""The papers' methods, beside the same steps from stock libraries."""

import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from msgspec import structs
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
        yield from _surf(setup)
    yield _svm(setup)
    yield _knn(setup)
    if (root := setup.folder("naip-nir")) and (valid := setup.dataset("naip-nir")):
        yield from _textons(root, valid)


def _knn(setup: Setup) -> Table:
    extract, rng = Surf().build(1), np.random.default_rng(0)
    found = np.concatenate([extract(frame, 0).values for frame in setup.frames()])
    points, queries, rows = np.resize(found, (10_000, 36)), [np.resize(found[::-1], (768, 36))] * 5, []
    labels = rng.integers(5, size=len(points))
    for k in (1, 3, 5):
        session = open_session(Parzen.fitted(points, labels, 5, k).to_onnx().SerializeToString())
        stock = NearestNeighbors(n_neighbors=k, algorithm="brute").fit(points)
        with threadpool_limits(1):
            theirs, ours = race([stock.kneighbors, lambda values: session.run(None, {"features": values})], queries)  # noqa: B023
        rows.append([f"k = {k}", theirs, ours, theirs / ours])
    return Table("768 rows among 10,000 points: scikit-learn's search alone, and our whole graph", HEADER, rows, 2)


def _surf(setup: Setup) -> Iterator[Table]:
    frames = setup.frames()
    with tempfile.TemporaryDirectory() as folder:
        np.savez(given := Path(folder, "given.npz"), frames=[to_grey(frame) for frame in frames])
        subprocess.run(
            [
                str(setup.opencv_python),
                Path(__file__).with_name("opencv_surf.py"),
                given,
                found := Path(folder, "found.npz"),
            ],
            check=True,
            capture_output=True,
        )
        theirs = dict(np.load(found))
    (ms,) = race([Labeler("surf-mlp")], frames)
    yield Table(
        "A whole surf-mlp frame against OpenCV's points and descriptors alone",
        HEADER,
        [["640x480", theirs["ms"], ms, theirs["ms"] / ms]],
        2,
    )

    extract = Surf(threshold=400, subregions=4, window=20, sigma=3.3).build(1)
    matched, likeness = [], []
    for index, frame in enumerate(frames):
        features, points = extract(frame, 0), theirs[f"points{index}"]
        assert features.points is not None
        if len(points) and len(features.points):
            distance, nearest = KDTree(points[:, :2]).query(features.points[:, :2])
            same = (distance <= 2) & (np.abs(np.log(points[nearest, 2] / features.points[:, 2])) < np.log(1.25))
            matched += same.tolist()
            likeness += (_as_opencv(features.values) * theirs[f"descriptors{index}"][nearest]).sum(1)[same].tolist()
    rows = [
        ["Our points within 2 pixels and 25% of scale of one of OpenCV's", np.mean(matched)],
        ["Median cosine between their descriptors", np.median(likeness)],
    ]
    yield Table("Agreement with OpenCV at its settings", ["", "Value"], rows, 3)


def _as_opencv(descriptors: np.ndarray) -> np.ndarray:
    """OpenCV reads an upright window turned by a quarter, which reorders its sub-regions and swaps dx and dy."""
    turned = np.rot90(descriptors.reshape(-1, 4, 4, 4), -1, (1, 2))
    return (turned[..., [1, 0, 3, 2]] * (-1, 1, 1, 1)).reshape(-1, 64)


def _svm(setup: Setup) -> Table:
    extract, rng = Surf().build(1), np.random.default_rng(0)
    rows = np.concatenate([extract(frame, 0).values for frame in setup.frames()])[:8000]
    # Random labels make nearly every row a support vector.
    svc = SVC(C=4, gamma=8, **{"probability": True} if "probability" in SVC().get_params() else {}).fit(
        rows, rng.integers(5, size=len(rows))
    )
    graphs = stock_to_onnx(svc, rows[:1], options={"zipmap": False}, target_opset=15), to_onnx(svc)
    sessions = [open_session(graph.SerializeToString()) for graph in graphs]
    stock, ours = race([lambda x, s=s: s.run(None, {s.get_inputs()[0].name: x}) for s in sessions], [rows[:768]] * 3)
    return Table(
        "The RBF SVM's graph",
        HEADER,
        [[f"{len(svc.support_)} support vectors, 768 rows", stock, ours, stock / ours]],
        2,
    )


def _stock_textons(vocabulary: KMeans, grey: np.ndarray) -> None:
    plane = grey.astype(np.float32)
    smooth = {sigma: cv2.GaussianBlur(plane, (0, 0), sigma) for sigma in (1, 2, 4, 8)}
    responses = [smooth[sigma] for sigma in (1, 2, 4)] + [cv2.Laplacian(picture, -1) for picture in smooth.values()]
    responses += [cv2.Sobel(smooth[sigma], -1, dx, 1 - dx) for sigma in (2, 4) for dx in (1, 0)]
    vocabulary.predict(np.dstack(responses).reshape(-1, 11))
    cv2.kmeans(plane.reshape(-1, 1), 4, np.empty(0), (cv2.TERM_CRITERIA_MAX_ITER, 10, 0), 1, cv2.KMEANS_PP_CENTERS)


def _textons(root: Path, valid: Dataset) -> Iterator[Table]:
    rows, labelers = [], {}
    for method in ("texton-svm", "texton-bayes"):
        for segmentation in ("superpixels", "bands"):
            trained = job.run(job.Job(dataset=root, method=method, input="nir", options={"segmentation": segmentation}))
            labelers[f"{method}, {segmentation}"] = Labeler(trained.model)

    def changed(**settings: object) -> Labeler:
        model = labelers["texton-svm, superpixels"].model
        return Labeler(
            replace(
                model, spec=structs.replace(model.spec, extractor=structs.replace(model.spec.extractor, **settings))
            )
        )

    extractor = labelers["texton-svm, superpixels"].spec.extractor
    assert isinstance(extractor, Textons)
    labelers["texton-svm, superpixels, exact search"] = changed(vocabulary=exhaustive(extractor.vocabulary))
    labelers["the same, at every pixel"] = changed(vocabulary=exhaustive(extractor.vocabulary), stride=1)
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
    with threadpool_limits(1):
        stock, ours = race([lambda grey: _stock_textons(vocabulary, grey), changed(width=320, height=240)], frames, 3)
    yield Table(
        "A whole texton-svm frame against stock filters, textons and regions alone",
        HEADER,
        [["320x240", stock, ours, stock / ours]],
        2,
    )
