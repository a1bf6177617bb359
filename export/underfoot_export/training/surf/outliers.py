"""The ground-vehicle paper's tools for a training set: removing outliers, and telling dense points from the rest."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from underfoot_export.training.shared.rows import Rows

NEIGHBOURS = 5
MOST_REFERENCES = 4000  # density is measured against a sample of a class, so time grows only with the rows


def _neighbours(values: np.ndarray, most: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The distances to each row's nearest other rows, and which they are, among a sample of at most `most`."""
    references = rng.permutation(len(values))[:most]
    distances, nearest = NearestNeighbors(n_neighbors=NEIGHBOURS + 1).fit(values[references]).kneighbors(values)
    finds_itself = np.isin(np.arange(len(values)), references)[:, None]
    distances = np.where(finds_itself, distances[:, 1:], distances[:, :-1])
    nearest = np.where(finds_itself, nearest[:, 1:], nearest[:, :-1])
    return distances, references[nearest]


def densities(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The sum of exp(-distance / sigma) over each row's nearest other rows. Sigma is their mean distance."""
    distances, _ = _neighbours(values, MOST_REFERENCES, rng)
    return np.exp(-distances / (distances.mean() + 1e-12)).sum(1)


def is_dense(rows: Rows, rng: np.random.Generator) -> np.ndarray:
    """Whether all of a row's nearest neighbours are of its own class."""
    if len(rows) <= NEIGHBOURS:
        return np.zeros(len(rows), bool)
    _, nearest = _neighbours(rows.values, 5 * MOST_REFERENCES, rng)
    return np.asarray((rows.labels[nearest] == rows.labels[:, None]).all(1))


def without_outliers(rows: Rows, share: float, rng: np.random.Generator) -> Rows:
    """Drop this share of each class, least dense first."""
    keep = np.ones(len(rows), bool)
    for label in np.unique(rows.labels):
        members = np.flatnonzero(rows.labels == label)
        dropped = int(share * len(members))
        if dropped and len(members) > NEIGHBOURS:
            least_dense_first = np.argsort(densities(rows.values[members], rng), kind="stable")
            keep[members[least_dense_first[:dropped]]] = False
    return rows[keep]
