"""Where frames come from. `base` says what a source is, and `opening` finds the one that an address names."""

from .base import Frame, Source

__all__ = ["Frame", "Source"]
