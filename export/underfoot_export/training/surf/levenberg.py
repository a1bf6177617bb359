"""Levenberg-Marquardt (Hagan and Menhaj, 1994), without ever forming the Jacobian."""

from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np
from scipy import linalg

from underfoot_export.graphs.mlp import Mlp

BLOCK = 1024  # rows at a time
FIRST_DAMPING = 3000.0  # a bolder start learns the rows by heart before it can be stopped
MOST_DAMPING = 1e10

# One layer's inputs with a 1 after them, and each output's gradient by the layer's sums (rows x outputs x units).
Factors = tuple[np.ndarray, np.ndarray]


def jacobian_factors(mlp: Mlp, rows: np.ndarray) -> list[Factors]:
    """The factors of each layer. A row of the Jacobian is, layer by layer, their outer product."""
    *inputs, scores = mlp.layers(rows)
    outputs = scores.shape[1]
    gradients = [np.broadcast_to(np.eye(outputs, dtype=rows.dtype), (len(rows), outputs, outputs))]
    for layer in range(len(inputs) - 1, 0, -1):
        gradients.append(gradients[-1] @ mlp.weights[layer].T * (1 - inputs[layer] ** 2)[:, None])
    extended = [np.c_[values, np.ones(len(values), values.dtype)] for values in inputs]
    return list(zip(extended, reversed(gradients), strict=True))


def normal_equations(mlp: Mlp, rows: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The upper blocks of J'J, and J'e."""
    factors = jacobian_factors(mlp, rows)
    errors = mlp.layers(rows)[-1] - targets
    by_layer = [(inputs.T @ np.einsum("nk,nku->nu", errors, gradients)).ravel() for inputs, gradients in factors]
    starts = np.cumsum([0, *map(len, by_layer)])
    curvature = np.zeros((starts[-1], starts[-1]), rows.dtype)
    for one, other in combinations_with_replacement(range(len(factors)), 2):
        block = curvature[starts[one] : starts[one + 1], starts[other] : starts[other + 1]]
        _fill_block(block, factors[one], factors[other])
    return curvature, np.concatenate(by_layer)


def _fill_block(block: np.ndarray, one: Factors, other: Factors) -> None:
    """Write the part of J'J that lies between two layers.

    It sums (products of inputs) x (products of gradients) over the rows. The outputs are summed within the second
    factor, and one layer's products are symmetric, so this takes a sixth of J'J's usual work.
    """
    inputs, gradients = one
    other_inputs, other_gradients = other
    input_pairs, input_places = _pairs(inputs.shape[1], other_inputs.shape[1], symmetric=one is other)
    unit_pairs, unit_places = _pairs(gradients.shape[2], other_gradients.shape[2], symmetric=one is other)
    sums = np.zeros((len(input_pairs), len(unit_pairs)), block.dtype)
    for start in range(0, len(inputs), BLOCK):
        part = slice(start, start + BLOCK)
        count = len(inputs[part])
        of_inputs = (inputs[part, :, None] * other_inputs[part, None]).reshape(count, -1)
        of_gradients = (gradients[part].transpose(0, 2, 1) @ other_gradients[part]).reshape(count, -1)
        sums += of_inputs.take(input_pairs, 1).T @ of_gradients.take(unit_pairs, 1)
    units = len(unit_places)
    for index, places in enumerate(input_places):
        strip = sums[places].take(unit_places, 1).transpose(1, 0, 2)
        block[index * units : (index + 1) * units] = strip.reshape(units, -1)


def _pairs(first: int, second: int, symmetric: bool) -> tuple[np.ndarray, np.ndarray]:
    """Which of all first x second pairs are distinct, and the place of every pair among those."""
    flat = np.arange(first * second).reshape(first, second)
    distinct, places = np.unique(np.minimum(flat, flat.T) if symmetric else flat, return_inverse=True)
    return distinct, places.reshape(first, second)


def levenberg_marquardt(mlp: Mlp, rows: np.ndarray, targets: np.ndarray) -> Iterator[Mlp]:
    """Nets that each have a smaller squared error than the one before. It ends when no step finds one."""
    damping = FIRST_DAMPING
    while True:
        curvature, gradient = normal_equations(mlp, rows, targets)
        error = mlp.squared_error(rows, targets)
        trial = None
        while trial is None or not trial.squared_error(rows, targets) < error:
            if damping > MOST_DAMPING:
                return
            trial = _stepped(mlp, curvature, gradient, damping=damping)
            damping *= 4
        mlp = trial
        damping /= 8
        del curvature  # or two would be held at once
        yield mlp


def _stepped(mlp: Mlp, curvature: np.ndarray, gradient: np.ndarray, *, damping: float) -> Mlp | None:
    """The net after one step, or None if this damping is too little to solve for one."""
    damped = curvature.copy()
    damped.flat[:: len(damped) + 1] += damping
    try:  # transposed, since LAPACK would copy an array in C's order
        factor = linalg.cho_factor(damped.T, lower=True, overwrite_a=True, check_finite=False)
    except linalg.LinAlgError:
        return None
    return mlp.with_vector(mlp.vector() - linalg.cho_solve(factor, gradient, check_finite=False))
