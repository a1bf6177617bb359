"""Painters turn a classifier's scores into memberships on a grid, and those into full-size maps."""

from .fill import Fill
from .interpolate import Interpolate
from .spread import Spread

PainterSettings = Spread | Interpolate | Fill

__all__ = ["Fill", "Interpolate", "PainterSettings", "Spread"]
