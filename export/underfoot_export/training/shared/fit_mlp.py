"""Training a tanh network with Adam."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import trange

from underfoot_export.graphs.mlp import Mlp, Output, softmax

from .adam import Adam
from .rows import Rows

BATCH = 512
PEAK_RATE = 0.006
DECAY = 0.05  # of the weights, in units of the learning rate


def gradients(mlp: Mlp, rows: np.ndarray, labels: np.ndarray, *, weights: np.ndarray) -> list[np.ndarray]:
    """The gradients of the rows' weighted losses: for the weights, and then for the biases.

    The loss is half the squared error from targets of +1 and -1, or cross-entropy under a softmax.
    """
    *inputs, scores = mlp.layers(rows)
    one_hot = np.eye(scores.shape[1], dtype=scores.dtype)[labels]
    error = scores - 2 * one_hot + 1 if mlp.output == "clip" else softmax(scores) - one_hot
    error *= weights[:, None]
    of_weights = []
    of_biases = []
    for layer in reversed(range(len(inputs))):
        of_weights.append(inputs[layer].T @ error)
        of_biases.append(error.sum(0))
        if layer:
            error = (error @ mlp.weights[layer].T) * (1 - inputs[layer] ** 2)
    return of_weights[::-1] + of_biases[::-1]


def first_mlp(sizes: Sequence[int], output: Output, rng: np.random.Generator) -> Mlp:
    """A network of random weights, with this many units in each layer from the inputs on."""
    weights = [rng.normal(0, inputs**-0.5, (inputs, outputs)).astype(np.float32) for inputs, outputs in pairwise(sizes)]
    biases = [np.zeros(outputs, np.float32) for outputs in sizes[1:]]
    return Mlp(weights, biases, output)


def standardised(values: np.ndarray) -> tuple[np.ndarray, Callable[[Mlp], Mlp]]:
    """The values at mean 0 and deviation 1, and a function that makes a net trained on those take the raw ones."""
    sample = values[:: max(1, len(values) // 50_000)]
    mean = sample.mean(0, np.float64)
    deviation = sample.std(0, np.float64) + 1e-3

    def folded(mlp: Mlp) -> Mlp:  # standardising is linear, so it adds no coefficient
        mlp.biases[0] = (mlp.biases[0] - (mean / deviation) @ mlp.weights[0]).astype(np.float32)
        mlp.weights[0] = (mlp.weights[0] / deviation[:, None]).astype(np.float32)
        return mlp

    centred = values - mean.astype(np.float32)
    centred /= deviation.astype(np.float32)
    return centred, folded


def fit_mlp(
    rows: Rows,
    class_weights: np.ndarray,
    *,
    output: Output,
    steps: int,
    rng: np.random.Generator,
    hidden: Sequence[int],
    decay: float = DECAY,
) -> Mlp:
    values, folded = standardised(rows.values)
    mlp = first_mlp((values.shape[1], *hidden, len(class_weights)), output, rng)
    parameters = mlp.weights + mlp.biases
    adam = Adam(parameters, [PEAK_RATE] * len(parameters), steps=steps, decay=decay)
    row_weights = (class_weights / BATCH).astype(np.float32)
    with threadpool_limits(1):  # these products are too small to share, and waiting threads would spin
        for _ in trange(steps, desc="Fitting", unit=" steps", mininterval=1):
            batch = rng.integers(len(values), size=BATCH)
            labels = rows.labels[batch]
            adam.step(gradients(mlp, values[batch], labels, weights=row_weights[labels]))
    return folded(mlp)
