"""Extractors turn a frame into features with their geometry.

An extractor's settings are a part of the model file, and have:

    painter               the name of the painter that suits its features
    input_shape(planes)   the shape of what it gives the graph, with None for a side that varies
    build(planes, team)   the `Extractor` itself
"""

from .cells import CellGrid, CellRows
from .features import Extractor, Features
from .surf import Surf
from .textons import Textons

ExtractorSettings = Surf | CellRows | CellGrid | Textons

__all__ = ["CellGrid", "CellRows", "Extractor", "ExtractorSettings", "Features", "Surf", "Textons"]
