"""Labelled frames to models."""

from importlib import import_module
from typing import TYPE_CHECKING

from underfoot.system.extras import require

from .options import Options

if TYPE_CHECKING:
    from underfoot_export.data.dataset import Dataset
    from underfoot_export.graphs.writer import Compiled

# Each method's module, and the extra that it needs.
METHODS = {
    "cells-mlp": ("cells_mlp", "train"),
    "cells-context": ("context", "context"),
    "surf-mlp": ("surf", "train"),
    "surf-svm": ("surf", "train"),
    "surf-knn": ("surf", "train"),
    "texton-svm": ("textons", "train"),
    "texton-bayes": ("textons", "train"),
}


def train(dataset: "Dataset", options: Options) -> "Compiled":
    from underfoot_export.data.checks import checked_dataset

    module, extra = ("adapt", "train") if options.base else METHODS[options.method]
    require(extra)
    dataset = checked_dataset(dataset) if dataset.counts is None else dataset
    compiled: Compiled = import_module(f".{module}", __name__).train(dataset, options)
    return compiled
