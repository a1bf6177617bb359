"""The faults of a stereo camera's depth."""

import cv2
import numpy as np

DISPARITY_METRES = 384 * 0.095  # its focal length in pixels times its baseline
DISPARITY_NOISE = 0.1  # pixels, in patches and again in each pixel
PATCH = 8  # pixels
LOST_PATCHES = 0.01
NEAREST_M = 0.4
FARTHEST_M = 12.0


def as_stereo(depth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Its error grows with the square of the distance, its edges are smeared, and zero marks its holes."""
    height, width = depth.shape
    patches = rng.standard_normal((height // PATCH, width // PATCH), np.float32)
    noise = cv2.resize(patches, (width, height)) + rng.standard_normal(depth.shape, np.float32) / 2
    disparity = cv2.blur(DISPARITY_METRES / depth, (3, 3)) + DISPARITY_NOISE * noise
    lost = (rng.random(patches.shape) < LOST_PATCHES).view(np.uint8)
    is_valid = (disparity > DISPARITY_METRES / FARTHEST_M) & (disparity < DISPARITY_METRES / NEAREST_M)
    is_valid &= cv2.resize(lost, (width, height), interpolation=cv2.INTER_NEAREST) == 0
    return np.where(is_valid, DISPARITY_METRES / np.maximum(disparity, 1e-3), np.float32(0))
