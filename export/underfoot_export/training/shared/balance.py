"""Making rare classes count."""

import numpy as np


def class_weights(counts: np.ndarray, power: float) -> np.ndarray:
    """Class weights that average one over the examples. Power 0 changes nothing, and 1 evens the classes out."""
    shares = counts / counts.sum()
    weights = np.maximum(shares, 1e-3) ** -power
    return weights / (weights @ shares)
