"""The teacher's opinions as labels, with edges that follow the picture.

A token that shows any part of a thing is taken for that thing, so things swell over the ground and the sky.
Near an edge, a pixel therefore goes to the class whose colours in this very picture it fits best.
Better still, where it lies in an outline that is mostly of one class, it goes to that.
"""

import cv2
import numpy as np

from underfoot.classes import UNKNOWN
from underfoot.kernels.lanes import LANES
from underfoot.kernels.team import ALONE
from underfoot.model.paint.full_size import full_size

SIDE = 170  # of a square with as many pixels as edges are found at
ROUNDS = 4
SURE = 0.5  # a lesser opinion is none
FAINT = 0.04  # what blurring leaves of a class below this is none, or it would turn up wherever its colour does
COLOUR_WEIGHT = 2.0  # against the opinions
BINS = 24  # of each of a colour's three values
STRAY_COLOURS = 0.05  # the share of a class that may have any of the picture's colours
SPECK = 0.01  # of the picture; a class with less says little by its colours
LEAST_CONFIDENCE = 110  # of 255
MIXED, PURE = 0.45, 0.8  # an outline's share of its main class at which it has no vote, and a full one
VOTE_WEIGHT = 0.8  # against the colours
# As shares of a picture's side.
REACH = 0.04  # the deviation of the blur that lets a class reach past its edge
MARGIN = 0.022  # nearer to its edge than this, a rough label is not believed
WIDE = 0.06  # half the width of a stretch that was left out on purpose


def labels_from(opinions: np.ndarray, frame: np.ndarray, outlines: np.ndarray) -> np.ndarray:
    """Labels at the frame's size, from classes x rows x columns. Where no class is sure, there is none."""
    shares = _at_working_size(opinions, frame)
    sure = shares > SURE
    fitted = _fitted(np.array([*sure, sure.sum(0) == 0]), frame)[:-1]
    votes = VOTE_WEIGHT * _votes(shares + fitted, outlines)
    return _labels(votes + (1 - votes.sum(0)) * fitted, frame)


def tightened(rough: np.ndarray, frame: np.ndarray, outlines: np.ndarray, *, classes: int) -> np.ndarray:
    """What can be believed of rough labels: outlines of one class, and all that lies well within their moved edges."""
    planes = np.array([*(_insides(rough) == np.arange(classes)[:, None, None]), left_out(rough)])
    seeds = _at_working_size(planes, frame) > SURE
    fitted = _fitted(seeds, frame)
    voted = _labels(_votes(seeds + fitted, outlines)[:-1], frame)
    return np.where(voted == UNKNOWN, _insides(_labels(fitted[:-1], frame)), voted)


def left_out(rough: np.ndarray) -> np.ndarray:
    """Where rough labels leave out a wide stretch, such as snow, for which there may be no class."""
    around = _square(WIDE * rough.size**0.5)
    return cv2.morphologyEx((rough == UNKNOWN).view(np.uint8), cv2.MORPH_OPEN, around).view(bool)


def _fitted(seeds: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """The classes' shares, once each has grown from its seeds. What has no label grows as the last of them."""
    shares = seeds.astype(np.float32)
    prior = np.maximum(_blurred(shares, REACH * SIDE) - FAINT, 0)
    bins = _colour_bins(cv2.resize(frame, seeds.shape[:0:-1], interpolation=cv2.INTER_AREA))
    for _ in range(ROUNDS):
        shares = prior * np.array([_likelihood(bins, plane) for plane in shares]) ** COLOUR_WEIGHT
        shares = _blurred(shares / (shares.sum(0) + 1e-9), 1)
    return shares


def _votes(shares: np.ndarray, outlines: np.ndarray) -> np.ndarray:
    """For each pixel, the classes of the outlines around it. They sum to one, or to less where none is pure."""
    size = shares.shape[:0:-1]
    inside = np.array([cv2.resize(outline, size) for outline in outlines], np.float32).reshape(-1, shares[0].size)
    contents = inside @ shares.reshape(len(shares), -1).T
    contents /= contents.sum(1, keepdims=True) + 1e-9
    says = np.interp(contents.max(1), (MIXED, PURE), (0, 1)).astype(np.float32) ** 2
    votes = (contents.T * says) @ inside
    return (votes / np.maximum(votes.sum(0), 1)).reshape(shares.shape)


def _labels(shares: np.ndarray, frame: np.ndarray) -> np.ndarray:
    labels, confidence = full_size(shares, height=len(frame), width=frame.shape[1], team=ALONE)
    return np.where(confidence > LEAST_CONFIDENCE, labels, np.uint8(UNKNOWN))


def _at_working_size(planes: np.ndarray, frame: np.ndarray) -> np.ndarray:
    height, width = frame.shape[:2]
    zoom = SIDE / (height * width) ** 0.5
    size = max(round(width * zoom), LANES + 1), max(round(height * zoom), 2)
    return np.array([cv2.resize(plane.astype(np.float32), size) for plane in planes])


def _insides(labels: np.ndarray) -> np.ndarray:
    around = _square(MARGIN * labels.size**0.5)
    return np.where(cv2.erode(labels, around) == cv2.dilate(labels, around), labels, np.uint8(UNKNOWN))


def _square(margin: float) -> np.ndarray:
    return np.ones((2 * round(margin) + 1,) * 2, np.uint8)


def _blurred(planes: np.ndarray, deviation: float) -> np.ndarray:
    return np.array([cv2.GaussianBlur(plane, (0, 0), deviation) for plane in planes])


def _colour_bins(picture: np.ndarray) -> np.ndarray:
    """For each pixel, the number of its colour among those that the picture has."""
    if picture.ndim == 3:
        picture = cv2.cvtColor(picture[..., :3], cv2.COLOR_BGR2Lab) * np.array([1, 2, 2])  # hues lie close together
    steps = np.atleast_3d(picture).astype(int) * BINS // 256
    codes = steps @ (2 * BINS) ** np.arange(steps.shape[2])
    return np.unique(codes, return_inverse=True)[1].reshape(codes.shape)


def _likelihood(bins: np.ndarray, share: np.ndarray) -> np.ndarray:
    """For each pixel, how much more common its colour is in the class than in the whole picture."""
    everywhere = np.bincount(bins.ravel())
    area = share.sum() + SPECK * bins.size
    in_class = np.bincount(bins.ravel(), weights=share.ravel()) / area
    return (in_class * bins.size / everywhere + STRAY_COLOURS).astype(np.float32)[bins]
