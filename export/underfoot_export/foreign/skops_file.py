"""A scikit-learn classifier that skops saved."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import skops.io

from underfoot import UnderfootError
from underfoot_export.graphs.scikit import compile_estimator, final_step, source_memberships

from .classifier import Foreign

# What MLPClassifier keeps from training; they hold only numbers.
TRUSTED = [f"sklearn.neural_network._stochastic_optimizers.{name}Optimizer" for name in ("Adam", "SGD")]


def read_skops(path: Path, trusted: Sequence[str]) -> Foreign:
    unknown = sorted(set(skops.io.get_untrusted_types(file=path)) - {*TRUSTED, *trusted})
    if unknown:
        flags = " ".join(f"--trust {name}" for name in unknown)
        raise UnderfootError(
            f"it holds types that could run code when loaded; if you made the file yourself, pass {flags}"
        )
    estimator = skops.io.load(path, trusted=[*TRUSTED, *trusted])
    graph = compile_estimator(estimator)
    stops_early = hasattr(final_step(estimator), "support_vectors_")  # as libsvm's coupling does
    source = partial(source_memberships, estimator)
    return Foreign(graph, source, estimator.classes_, tolerance=1e-2 if stops_early else 1e-4)
