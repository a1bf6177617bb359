"""Training a tanh network with Adam."""

from itertools import pairwise

import numpy as np
from tqdm import trange

from ..graphs.mlp import Mlp, Output, softmax
from .rows import Rows

HIDDEN = (60, 60)
BATCH = 512
PEAK_RATE = 0.006
DECAY = 0.05  # of the weights, in units of the learning rate


def gradients(mlp: Mlp, rows: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """For the weights and then the biases, of the rows' weighted losses.

    The loss is half the squared error from targets of +1 and -1, or cross-entropy under a softmax.
    """
    *inputs, scores = mlp.layers(rows)
    wanted = labels[:, None] == np.arange(scores.shape[1])
    error = scores - 2 * wanted.astype(scores.dtype) + 1 if mlp.output == "clip" else softmax(scores) - wanted
    error *= weights[:, None]
    of_weights, of_biases = [], []
    for layer in reversed(range(len(inputs))):
        of_weights.append(inputs[layer].T @ error)
        of_biases.append(error.sum(0))
        if layer:
            error = (error @ mlp.weights[layer].T) * (1 - inputs[layer] ** 2)
    return of_weights[::-1] + of_biases[::-1]


def fit_mlp(rows: Rows, class_weights: np.ndarray, output: Output, steps: int, rng: np.random.Generator) -> Mlp:
    mean, deviation = rows.values.mean(0, np.float64), rows.values.std(0, np.float64) + 1e-3
    values = (rows.values - mean.astype(np.float32)) / deviation.astype(np.float32)
    sizes = (values.shape[1], *HIDDEN, len(class_weights))
    mlp = Mlp(
        [rng.normal(0, inputs**-0.5, (inputs, outputs)).astype(np.float32) for inputs, outputs in pairwise(sizes)],
        [np.zeros(outputs, np.float32) for outputs in sizes[1:]],
        output,
    )
    parameters = mlp.weights + mlp.biases
    momenta, energies = ([np.zeros_like(parameter) for parameter in parameters] for _ in range(2))
    row_weights = (class_weights / BATCH).astype(np.float32)
    for step in trange(1, steps + 1, desc="Fitting", unit=" steps", mininterval=1):
        batch = rng.integers(len(values), size=BATCH)
        labels = rows.labels[batch]
        rate = PEAK_RATE * min(20 * step / steps, 1 - (step - 1) / steps)
        slopes = gradients(mlp, values[batch], labels, row_weights[labels])
        for parameter, slope, momentum, energy in zip(parameters, slopes, momenta, energies, strict=True):
            momentum += 0.1 * (slope - momentum)
            energy += 0.01 * (slope * slope - energy)
            parameter -= rate * (momentum / (np.sqrt(energy / (1 - 0.99**step)) + 1e-8) + DECAY * parameter)
    # Standardising is linear, so it folds into the first layer and adds no coefficient.
    mlp.biases[0] = (mlp.biases[0] - (mean / deviation) @ mlp.weights[0]).astype(np.float32)
    mlp.weights[0] = (mlp.weights[0] / deviation[:, None]).astype(np.float32)
    return mlp
