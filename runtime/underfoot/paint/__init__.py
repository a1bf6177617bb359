"""Painters turn a classifier's scores into memberships on a grid, and those into full-size maps."""

from .interpolate import Interpolate
from .spread import Spread

PainterSettings = Spread | Interpolate

__all__ = ["Interpolate", "PainterSettings", "Spread"]
