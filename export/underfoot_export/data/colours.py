"""Classes' colours, as #rrggbb."""

import colorsys
import math
import re
from collections.abc import Sequence

from PIL import ImageColor

from underfoot.classes import MAX_CLASSES, TerrainClass


def parse_colour(text: str) -> str:
    """The colour of three levels, six hex digits or a CSS name. No text gives no colour."""
    if not text:
        return ""
    spelled = text
    if levels := re.fullmatch(r"[(\[]?(\d{1,3})[\s,;]+(\d{1,3})[\s,;]+(\d{1,3})[)\]]?", text):
        spelled = f"rgb({','.join(levels.groups())})"
    elif re.fullmatch(r"[0-9a-fA-F]{6}", text):
        spelled = f"#{text}"
    try:
        return "#" + bytes(ImageColor.getrgb(spelled)[:3]).hex()
    except ValueError:
        raise ValueError(f"expected a colour such as #80ff00, found {text[:40]!r}") from None


def distinct_colour(position: int) -> str:
    """A colour for the class at this position. Steps of the golden angle keep any number of hues apart."""
    levels = colorsys.hsv_to_rgb(position * 0.382 % 1, 0.8, 0.95)
    return "#" + bytes(round(255 * level) for level in levels).hex()


def colour_gap(colour: str, classes: Sequence[TerrainClass]) -> float:
    """The distance to the nearest of these classes' colours, in RGB levels."""
    return min(math.dist(ImageColor.getrgb(colour), ImageColor.getrgb(entry.colour)) for entry in classes)


def unused_colour(classes: Sequence[TerrainClass]) -> str:
    return max(map(distinct_colour, range(2 * MAX_CLASSES)), key=lambda colour: colour_gap(colour, classes))
