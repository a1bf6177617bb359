"""Extractors turn a frame into features with their geometry."""

from .cells import CellGrid, CellRows
from .features import Extractor, Features
from .surf import Surf

ExtractorSettings = Surf | CellRows | CellGrid

__all__ = ["CellGrid", "CellRows", "Extractor", "ExtractorSettings", "Features", "Surf"]
