"""Extractors turn a frame into features with their geometry."""

from .cells import CellGrid, CellRows
from .features import Extractor, Features
from .surf import Surf
from .textons import Textons

ExtractorSettings = Surf | CellRows | CellGrid | Textons

__all__ = ["CellGrid", "CellRows", "Extractor", "ExtractorSettings", "Features", "Surf", "Textons"]
