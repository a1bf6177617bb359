"""The release. Recordings and boards name it."""

__version__ = "0.3.0"
