"""Levenberg-Marquardt (Hagan and Menhaj, 1994), without ever forming the Jacobian."""

from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np
from scipy import linalg

from underfoot_export.graphs.mlp import Mlp

BLOCK = 1024  # rows at a time
FIRST_DAMPING, MOST_DAMPING = 3000.0, 1e10  # a bolder start learns the rows by heart before it can be stopped


def jacobian_factors(mlp: Mlp, rows: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each layer, its inputs with a 1 after them, and each output's slope by its sums (rows x outputs x units).

    A row of the Jacobian is, layer by layer, the outer product of those two.
    """
    *inputs, scores = mlp.layers(rows)
    slopes = [np.broadcast_to(np.eye(scores.shape[1], dtype=rows.dtype), (*scores.shape, scores.shape[1]))]
    for layer in range(len(inputs) - 1, 0, -1):
        slopes.append(slopes[-1] @ mlp.weights[layer].T * (1 - inputs[layer] ** 2)[:, None])
    return [(np.c_[x, np.ones(len(x), x.dtype)], slope) for x, slope in zip(inputs, slopes[::-1], strict=True)]


def normal_equations(mlp: Mlp, rows: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The upper blocks of J'J, and J'e.

    Between two layers, J'J sums (products of inputs) x (products of slopes) over the rows. The outputs are summed
    within the second factor, and one layer's products are symmetric, so this takes a sixth of J'J's usual work.
    """
    factors, errors = jacobian_factors(mlp, rows), mlp.layers(rows)[-1] - targets
    gradient = np.concatenate([(x.T @ np.einsum("nk,nku->nu", errors, slope)).ravel() for x, slope in factors])
    starts = np.cumsum([0, *(x.shape[1] * slope.shape[2] for x, slope in factors)])
    curvature = np.zeros((len(gradient), len(gradient)), rows.dtype)
    for one, other in combinations_with_replacement(range(len(factors)), 2):
        (x, slope), (y, other_slope) = factors[one], factors[other]
        inputs, input_places = _pairs(x.shape[1], y.shape[1], one == other)
        units, unit_places = _pairs(slope.shape[2], other_slope.shape[2], one == other)
        sums = np.zeros((len(inputs), len(units)), rows.dtype)
        for part in (slice(start, start + BLOCK) for start in range(0, len(rows), BLOCK)):
            of_inputs = (x[part, :, None] * y[part, None]).reshape(len(x[part]), -1)
            of_slopes = (slope[part].transpose(0, 2, 1) @ other_slope[part]).reshape(len(x[part]), -1)
            sums += of_inputs.take(inputs, 1).T @ of_slopes.take(units, 1)
        for index, places in enumerate(input_places):
            block = sums[places].take(unit_places, 1).transpose(1, 0, 2).reshape(len(unit_places), -1)
            top = starts[one] + index * len(block)
            curvature[top : top + len(block), starts[other] : starts[other + 1]] = block
    return curvature, gradient


def _pairs(first: int, second: int, symmetric: bool) -> tuple[np.ndarray, np.ndarray]:
    """Which of all first x second pairs are distinct, and the place of every pair among those."""
    flat = np.arange(first * second).reshape(first, second)
    distinct, places = np.unique(np.minimum(flat, flat.T) if symmetric else flat, return_inverse=True)
    return distinct, places.reshape(first, second)


def levenberg_marquardt(mlp: Mlp, rows: np.ndarray, targets: np.ndarray) -> Iterator[Mlp]:
    """Each net has a smaller squared error than the one before; it ends when no step finds one."""
    damping = FIRST_DAMPING
    while True:
        curvature, gradient = normal_equations(mlp, rows, targets)
        error, trial = mlp.squared_error(rows, targets), None
        while trial is None or not trial.squared_error(rows, targets) < error:
            if damping > MOST_DAMPING:
                return
            trial, damping = _stepped(mlp, curvature, gradient, damping), damping * 4
        mlp, damping = trial, damping / 8
        del curvature
        yield mlp


def _stepped(mlp: Mlp, curvature: np.ndarray, gradient: np.ndarray, damping: float) -> Mlp | None:
    damped = curvature.copy()
    damped.flat[:: len(damped) + 1] += damping
    try:  # transposed, since LAPACK would copy an array in C's order
        factor = linalg.cho_factor(damped.T, lower=True, overwrite_a=True, check_finite=False)
    except linalg.LinAlgError:
        return None
    return mlp.with_vector(mlp.vector() - linalg.cho_solve(factor, gradient, check_finite=False))
