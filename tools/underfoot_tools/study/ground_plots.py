"""The ground study's pictures."""

import warnings
from collections import defaultdict
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from threadpoolctl import threadpool_limits

from underfoot.model.extract import Surf
from underfoot_export.data.dataset import Dataset
from underfoot_export.training.methods import SurfOptions
from underfoot_export.training.surf.outliers import is_dense
from underfoot_export.training.surf.points import training_points
from underfoot_tools.reports.page import Gallery
from underfoot_tools.reports.plots import plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# How the names of each family's models start.
FAMILIES = {"cells": ("cells", "adapted"), "SURF with a network": ("USURF36MLP",), "SURF with an SVM": ("USURF36SVM",)}
RED = (0, 0, 255)
GREEN = (0, 255, 0)


def error_against_time(results: dict[str, tuple[float, float]], budget_ms: float) -> "Figure":
    """A plot of each model's milliseconds and error. It names every cells model, and the best of each other family."""
    from matplotlib.figure import Figure

    figure = Figure((10, 4.5), layout="constrained")
    axes = figure.subplots()
    families = defaultdict(list)
    for name in results:
        families[_family(name)].append(name)
    for family, names in families.items():
        times, errors = np.transpose([results[name] for name in names])
        axes.scatter(times, errors, label=family)
        named = names if family == "cells" else [names[errors.argmin()]]
        offset = (-80, -4) if "SVM" in family else (5, -12)
        for name in named:
            axes.annotate(name, results[name], xytext=offset, textcoords="offset points", fontsize=9)
    axes.axvline(budget_ms, color="red", linestyle="--", label="budget")
    axes.set(title="Error against time", xlabel="ms a frame", ylabel="test pixels wrong (%)", xscale="log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.12)
    axes.legend(loc="lower right")
    return figure


def _family(name: str) -> str:
    return next((family for family, starts in FAMILIES.items() if name.startswith(starts)), "SURF with k-NN")


def feature_space(dataset: Dataset) -> "Figure":
    """The descriptors in three dimensions, found in two ways: all of them, the dense ones, and the rest."""
    from matplotlib.figure import Figure

    rng = np.random.default_rng(0)
    rows = training_points(dataset, SurfOptions(method="surf-knn", descriptor="u-surf-64"), rng).rows
    dense = is_dense(rows, rng)
    subsets = {"all": np.ones_like(dense), "dense": dense, "non-dense": ~dense}
    centred = (rows.values - rows.values.mean(0)) / rows.values.std()
    spaces = {"PCA": PCA(3).fit_transform(centred), "64-3-64 autoencoder": _autoencoded(centred)}
    colours = np.array([entry.colour for entry in dataset.table.classes])[rows.labels]
    figure = Figure((10, 7), dpi=110, layout="constrained")
    grid: Any = figure.subplots(2, 3, subplot_kw={"projection": "3d"})
    for line, (space, places) in zip(grid, spaces.items(), strict=True):
        xlim, ylim, zlim = np.c_[places.min(0), places.max(0)]
        for axes, (subset, chosen) in zip(line, subsets.items(), strict=True):
            axes.scatter(*places[chosen].T, c=colours[chosen], s=2, linewidths=0, depthshade=False, rasterized=True)
            axes.set(title=f"{space}: {subset} ({chosen.mean():.0%})", xticklabels=[], yticklabels=[], zticklabels=[])
            axes.set(xlim=xlim, ylim=ylim, zlim=zlim)
    dots = [grid[0, 0].scatter([], [], color=entry.colour) for entry in dataset.table.classes]
    figure.legend(dots, [" " + plain(name) for name in dataset.table.names], loc="outside lower center", ncols=6)
    return figure


def _autoencoded(rows: np.ndarray) -> np.ndarray:
    """The three hidden values of a network that learns to give back its input."""
    coder = MLPRegressor(
        hidden_layer_sizes=(3,), activation="tanh", learning_rate_init=0.005, max_iter=60, random_state=0
    )
    with warnings.catch_warnings(), threadpool_limits(1):
        warnings.simplefilter("ignore", ConvergenceWarning)
        coder.fit(rows, rows)
    return np.tanh(rows @ coder.coefs_[0] + coder.intercepts_[0])


def points(dataset: Dataset) -> Gallery:
    """The middle frame, with the points that are detected and those that are selected."""
    frame, _ = dataset.read(dataset.samples[len(dataset.samples) // 2])
    detected = Surf(box=2).build(1)(frame, 0)  # the least box holds one sample
    selected = Surf().build(1)(frame, 0)
    assert detected.points is not None and selected.points is not None
    both = cv2.cvtColor(selected.picture[0], cv2.COLOR_GRAY2BGR)
    sized = both.copy()
    for x, y in detected.points[:, :2].round().astype(int).tolist():
        cv2.circle(both, (x, y), radius=1, color=RED, thickness=cv2.FILLED)
    for x, y, radius in (selected.points[:, :3] * (1, 1, 2.5)).round().astype(int).tolist():
        cv2.circle(both, (x, y), radius=4, color=GREEN, lineType=cv2.LINE_AA)
        cv2.circle(sized, (x, y), radius=radius, color=GREEN, lineType=cv2.LINE_AA)
    counts = f"{len(detected.points)} detected in red, {len(selected.points)} selected in green"
    return Gallery("Interest points", [[(counts, both), ("The selected, by their scales", sized)]])
