"""The ground study's pictures."""

import warnings
from typing import Any

import cv2
import numpy as np
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from threadpoolctl import threadpool_limits

from underfoot.model.extract import Surf
from underfoot_export.data.dataset import Dataset
from underfoot_export.training import Options
from underfoot_export.training.outliers import is_dense
from underfoot_export.training.surf import training_set
from underfoot_tools.reports.page import Gallery
from underfoot_tools.reports.plots import plain

FAMILIES = {"cells": ("cells", "adapted"), "SURF with a network": ("USURF36MLP",), "SURF with an SVM": ("USURF36SVM",)}


def error_against_time(results: dict[str, tuple[float, float]], budget_ms: float) -> Figure:
    figure = Figure((10, 4.5), layout="constrained")
    axes, families = figure.subplots(), dict[str, list[str]]()
    for name in results:
        families.setdefault(
            next((f for f, starts in FAMILIES.items() if name.startswith(starts)), "SURF with k-NN"), []
        ).append(name)
    for family, names in families.items():
        axes.scatter(*zip(*map(results.__getitem__, names), strict=True), label=family)
        for name in names if family == "cells" else [min(names, key=lambda name: results[name][1])]:
            axes.annotate(
                name,
                results[name],
                xytext=(-80, -4) if "SVM" in family else (5, -12),
                textcoords="offset points",
                fontsize=9,
            )
    axes.axvline(budget_ms, color="red", linestyle="--", label="budget")
    axes.set(title="Error against time", xlabel="ms a frame", ylabel="test pixels wrong (%)", xscale="log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.12)
    axes.legend(loc="lower right")
    return figure


def feature_space(dataset: Dataset) -> Figure:
    rng = np.random.default_rng(0)
    rows = training_set(dataset, Options("surf-knn", descriptor="u-surf-64"), rng)[0]
    dense, centred = is_dense(rows, rng), (rows.values - rows.values.mean(0)) / rows.values.std()
    with warnings.catch_warnings(), threadpool_limits(1):
        warnings.simplefilter("ignore", ConvergenceWarning)
        coder = MLPRegressor(
            hidden_layer_sizes=(3,), activation="tanh", learning_rate_init=0.005, max_iter=60, random_state=0
        ).fit(centred, centred)
    spaces = {
        "PCA": PCA(3).fit_transform(centred),
        "64-3-64 autoencoder": np.tanh(centred @ coder.coefs_[0] + coder.intercepts_[0]),
    }
    colours = np.array([entry.colour for entry in dataset.table.classes])[rows.labels]
    figure = Figure((10, 7), dpi=110, layout="constrained")
    grid: Any = figure.subplots(2, 3, subplot_kw={"projection": "3d"})
    for line, (space, places) in zip(grid, spaces.items(), strict=True):
        for axes, (subset, chosen) in zip(
            line, (("all", dense | ~dense), ("dense", dense), ("non-dense", ~dense)), strict=True
        ):
            axes.scatter(*places[chosen].T, c=colours[chosen], s=2, linewidths=0, depthshade=False, rasterized=True)
            limits = dict(zip(("xlim", "ylim", "zlim"), np.c_[places.min(0), places.max(0)], strict=True))
            axes.set(
                title=f"{space}: {subset} ({chosen.mean():.0%})",
                xticklabels=[],
                yticklabels=[],
                zticklabels=[],
                **limits,
            )
    dots = [grid[0, 0].scatter([], [], color=entry.colour) for entry in dataset.table.classes]
    figure.legend(dots, [" " + plain(name) for name in dataset.table.names], loc="outside lower center", ncols=6)
    return figure


def points(dataset: Dataset) -> Gallery:
    frame = dataset.read(dataset.samples[len(dataset.samples) // 2])[0]
    detected, selected = (Surf(box=box).build(1)(frame, 0) for box in (2, Surf().box))  # the least box holds one sample
    assert detected.points is not None and selected.points is not None
    both, sized = (cv2.cvtColor(selected.picture[0], cv2.COLOR_GRAY2BGR) for _ in range(2))
    for x, y in detected.points[:, :2].round().astype(int).tolist():
        cv2.circle(both, (x, y), 1, (0, 0, 255), cv2.FILLED)
    for x, y, radius in (selected.points[:, :3] * (1, 1, 2.5)).round().astype(int).tolist():
        cv2.circle(both, (x, y), 4, (0, 255, 0), 1, cv2.LINE_AA)
        cv2.circle(sized, (x, y), radius, (0, 255, 0), 1, cv2.LINE_AA)
    captions = (
        f"{len(detected.points)} detected in red, {len(selected.points)} selected in green",
        "The selected, by their scales",
    )
    return Gallery("Interest points", [list(zip(captions, (both, sized), strict=True))])
