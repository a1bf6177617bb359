"""A live view in a browser."""

from .server import View

__all__ = ["View"]
