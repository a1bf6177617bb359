"""The ground-vehicle paper's removal of improbable descriptors."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from .rows import Rows

NEIGHBOURS = 5
MOST_REFERENCES = 4000  # density is measured against a sample of a class, so time grows only with the rows


def densities(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The sum of exp(-distance / sigma) over each row's nearest other rows. Sigma is their mean distance."""
    references = rng.permutation(len(values))[:MOST_REFERENCES]
    distances = NearestNeighbors(n_neighbors=NEIGHBOURS + 1).fit(values[references]).kneighbors(values)[0]
    finds_itself = np.isin(np.arange(len(values)), references)
    distances = np.where(finds_itself[:, None], distances[:, 1:], distances[:, :-1])
    return np.exp(-distances / (distances.mean() + 1e-12)).sum(1)


def without_outliers(rows: Rows, share: float, rng: np.random.Generator) -> Rows:
    """Drop this share of each class, least dense first."""
    keep = np.ones(len(rows), bool)
    for label in np.unique(rows.labels):
        members = np.flatnonzero(rows.labels == label)
        if len(members) > NEIGHBOURS and (dropped := int(share * len(members))):
            keep[members[np.argsort(densities(rows.values[members], rng), kind="stable")[:dropped]]] = False
    return rows[keep]
