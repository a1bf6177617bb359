"""An MLP's weights and biases in a .npz file."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from underfoot import UnderfootError
from underfoot.system.files import natural_order
from underfoot_export.graphs.mlp import Mlp, Output

from .classifier import Foreign


def read_weights(path: Path, features: int, *, activation: str, output: Output) -> Foreign:
    with np.load(path, allow_pickle=False) as archive:
        names = sorted(archive, key=lambda name: natural_order(Path(name)))
        arrays = [archive[name].astype(np.float64) for name in names]
    matrices = [array for array in arrays if _is_matrix(array)]
    biases = [array.ravel() for array in arrays if not _is_matrix(array)]
    sizes = [features, *map(len, biases)]
    # torch keeps outputs x inputs. Only square layers all through would fit both ways.
    both_ways = matrices, [matrix.T for matrix in matrices]
    fitting = [weights for weights in both_ways if [matrix.shape for matrix in weights] == list(pairwise(sizes))]
    if len(fitting) != 1:
        raise UnderfootError(
            f"expected a weight matrix and a bias for each layer from {features} inputs on, numbered in order "
            f"(w1, b1, w2, ...), found shapes {[array.shape for array in arrays]}; save only those arrays"
        )
    mlp = Mlp(fitting[0], biases, output=output, activation=activation)
    return Foreign(mlp.to_onnx(), mlp.memberships, range(sizes[-1]))


def _is_matrix(array: np.ndarray) -> bool:
    return array.ndim == 2 and 1 not in array.shape
