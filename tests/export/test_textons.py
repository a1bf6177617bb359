import json
from itertools import combinations

import cv2
import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist
from sklearn.naive_bayes import MultinomialNB

from underfoot import Labeler, UnderfootError
from underfoot.kernels.regions import intensity_bands, superpixels
from underfoot.model.extract import Textons
from underfoot.model.extract.textons import Vocabulary, responses_of
from underfoot_export.graphs.histograms import shares
from underfoot_export.training.shared.rows import Rows
from underfoot_export.training.textons.trainer import fit_bayes
from underfoot_export.training.textons.vocabulary import QuickChoices, exhaustive, learn_vocabulary


@pytest.fixture(scope="module")
def grey(scene):
    return cv2.cvtColor(scene[0], cv2.COLOR_BGR2GRAY)[::2, ::2].copy()


@pytest.fixture(scope="module")
def vocabulary(grey):
    return learn_vocabulary(responses_of(grey[None], 1).reshape(11, -1).T, 1000, 0)


def test_the_filter_bank_matches_scipy(grey):
    def filtered(sigma, order):
        return ndimage.gaussian_filter(grey.astype(float), sigma, order, truncate=3) * sigma ** np.sum(order)

    def laplacian(sigma):  # less the response to a flat picture, which cut tails leave
        flat = ndimage.gaussian_laplace(np.ones((1, 1)), sigma, truncate=3) * sigma**2
        return filtered(sigma, (2, 0)) + filtered(sigma, (0, 2)) - flat * filtered(sigma, 0)

    wanted = [filtered(sigma, 0) for sigma in (1, 2, 4)] + [laplacian(sigma) for sigma in (1, 2, 4, 8)]
    wanted += [filtered(sigma, order) for sigma in (2, 4) for order in ((0, 1), (1, 0))]
    np.testing.assert_allclose(responses_of(grey[None], 1), wanted, atol=1e-3)
    np.testing.assert_allclose(responses_of(grey[None], 2), np.array(wanted)[:, ::2, ::2], atol=1e-3)


def test_the_short_lists_nearly_always_hold_the_nearest_texton(grey, vocabulary):
    scales, textons, _, _ = vocabulary.arrays()
    nearest = cdist(responses_of(grey[None], 2).reshape(11, -1).T * scales, textons).argmin(1)
    for search, share in ((exhaustive(vocabulary), 0.999), (vocabulary, 0.97)):
        assert (Textons(search).build(1)(grey[..., None], 0).words.ravel() == nearest).mean() > share


@pytest.mark.parametrize(("segmentation", "regions"), [("bands", 4), ("superpixels", 80), ("superpixels", 1)])
def test_each_region_has_a_histogram_of_1256_bins(grey, vocabulary, segmentation, regions):
    features = Textons(vocabulary, stride=1, segmentation=segmentation, regions=regions).build(1)(grey[..., None], 0)
    assert features.values.shape == (regions, 1256)
    for region, histogram in enumerate(features.values):
        inside = features.regions == region
        np.testing.assert_array_equal(
            histogram, np.bincount(np.r_[features.words[inside], 1000 + grey[inside].astype(int)], minlength=1256)
        )


@pytest.mark.parametrize("levels", [1, 3, 12])
def test_bands_are_the_best_k_means_clustering(rng, levels):
    grey = rng.choice(rng.choice(256, levels, replace=False), (40, 40)).astype(np.uint8)

    def error(bands):
        return sum(grey[bands == band].var() * (bands == band).sum() for band in np.unique(bands))

    best = min((error(np.digitize(grey, cuts)) for cuts in combinations(np.unique(grey)[1:], 3)), default=0)
    assert error(intensity_bands(grey, 4)[grey]) == pytest.approx(best)


def test_quick_choices_are_numpys_own(rng):
    ours = QuickChoices(7)
    theirs = np.random.RandomState(7)
    even = np.full(1000, 1e-3, np.float32)
    uneven = rng.dirichlet(np.ones(1000))
    for chances, replace in ((even, True), (even, True), (uneven, False), (uneven, True), (None, True)):
        np.testing.assert_array_equal(
            ours.choice(1000, 50, replace, chances), theirs.choice(1000, 50, replace, chances)
        )


def test_superpixels_do_not_cross_an_edge():
    y, x = np.mgrid[:120, :160]
    disc = np.hypot(x - 70, y - 55) < 37
    regions = superpixels((60 + 100 * disc).astype(np.float32), 8, 6, 20.0, 4)
    assert not set(regions[disc]) & set(regions[~disc])
    assert len(np.unique(regions)) == 48


def test_naive_bayes_matches_scikit_learn(rng):
    labels = rng.integers(3, size=90)
    counts = rng.poisson(rng.uniform(0.5, 2, (3, 40))[labels]).astype(np.float32)
    bayes = fit_bayes(Rows(counts, labels, labels), 3)
    wanted = MultinomialNB(alpha=1).fit(counts, labels).predict_proba(bayes.evidence * shares(counts))
    np.testing.assert_allclose(bayes.memberships(counts), wanted, atol=1e-4)


def test_a_vocabulary_that_would_index_out_of_range_is_refused(vocabulary):
    scales, textons, centres, lists = vocabulary.arrays()
    for arrays in (
        (scales, textons, centres, lists + 1000),
        (scales[:5], textons, centres, lists),
        (scales, textons * np.nan, centres, lists),
    ):
        with pytest.raises(ValueError, match="vocabulary"):
            Vocabulary.of(*arrays)


@pytest.mark.parametrize(
    "settings",
    [
        ("texton-bayes", "--textons", 100),
        ("texton-svm", "--textons", 100, "--segmentation", "bands", "--regions", 6),
        ("cells-mlp", "--views", 150),
    ],
    ids=str,
)
def test_every_method_learns_the_simulated_flight(underfoot, flight, tmp_path, settings):
    summary = underfoot("train", flight, "-o", tmp_path / "m.onnx", "--method", *settings)
    assert "thermal frames, view above" in summary
    assert json.loads(underfoot("evaluate", tmp_path / "m.onnx", flight, "--json"))["pixel_accuracy"] > 80


def test_regions_cover_the_frame_and_name_their_candidates(underfoot, flight, thermal_model, thermal_frame, tmp_path):
    labeler = Labeler(thermal_model)
    result = labeler(thermal_frame)
    assert sum(region.area for region in result.regions) == thermal_frame.size
    for region in result.regions:
        memberships = result.memberships[region.y // 2, region.x // 2]
        wanted = {name: share for name, share in zip(labeler.classes, memberships, strict=True) if share > 0.2}
        assert region.classes == pytest.approx(wanted, abs=1e-3)
    underfoot("run", "sim:flight", "--model", thermal_model, "--frames", 2, "--out", tmp_path)
    row = json.loads((tmp_path / "frames.jsonl").read_text().splitlines()[0])
    assert set(row["regions"][0]) == {"area", "x", "y", "classes"}
    assert "Marked regions" in underfoot("evaluate", thermal_model, flight)


def test_priors_follow_bayes_rule(thermal_model, thermal_frame):
    plain = Labeler(thermal_model)
    trained = np.array(plain.spec.priors)
    new = np.where(np.arange(4) == 2, 0.9, 0.1 * trained / (1 - trained[2]))
    wanted = plain(thermal_frame).memberships * new / trained
    memberships = Labeler(thermal_model, priors={"Water": 0.9})(thermal_frame).memberships
    np.testing.assert_allclose(memberships, wanted / wanted.sum(2, keepdims=True), atol=1e-4)
    assert 2 not in Labeler(thermal_model, priors={"water": 0})(thermal_frame).labels
    for priors, message in (
        ({"lake": 0.1}, "lake"),
        ({"water": 30}, "0 to 1"),
        ({"water": 0.6, "road": 0.6}, "add up"),
    ):
        with pytest.raises(UnderfootError, match=message):
            Labeler(thermal_model, priors=priors)
