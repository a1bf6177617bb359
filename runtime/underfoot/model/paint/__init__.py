"""Painters turn a classifier's scores into memberships on a grid, and those into full-size maps.

A painter is a part of the model file, with three methods:

    check(classes)                     raises ValueError if its settings do not suit that many classes
    memberships(features, scores)      classes x rows x columns, from the graph's scores
    sharpened(memberships, features)   the same or a finer grid, for a map of the best quality
"""

from .fill import Fill
from .interpolate import Interpolate
from .spread import Spread

PainterSettings = Spread | Interpolate | Fill

__all__ = ["Fill", "Interpolate", "PainterSettings", "Spread"]
