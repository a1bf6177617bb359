"""Random textures."""

import cv2
import numpy as np


def fractal(rng: np.random.Generator, height: int, width: int, slope: float, longest: float = 1e9) -> np.ndarray:
    """Tileable noise of deviation one. A steeper slope is smoother; no wave is much over `longest` pixels."""
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width))
    lowest = 1 / min(longest, max(height, width))
    amplitude = np.maximum(frequency, lowest) ** -slope
    amplitude[0, 0] = 0
    phase = np.exp(2j * np.pi * rng.random(amplitude.shape))
    noise = np.fft.irfft2(amplitude * phase, (height, width))
    return (noise / noise.std()).astype(np.float32)


def tinted(shade: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """A BGR picture from a plane of brightness factors and a colour, or a colour for each pixel."""
    return cv2.convertScaleAbs(np.maximum(shade, 0)[..., None] * np.asarray(colour, np.float32))
