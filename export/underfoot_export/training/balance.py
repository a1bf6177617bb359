"""Making rare classes count."""

import numpy as np


def class_weights(counts: np.ndarray, power: float) -> np.ndarray:
    """Weights that average one over the examples. Power 0 leaves the classes as they are, and 1 evens them out."""
    shares = counts / counts.sum()
    weights = np.maximum(shares, 1e-3) ** -power
    return weights / (weights @ shares)
