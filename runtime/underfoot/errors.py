"""Mistakes that a user can mend. Each message names the cause and the remedy."""


class UnderfootError(Exception):
    """The command line prints these without a traceback."""


class ConfigError(UnderfootError):
    """A setting is unknown, out of range, or does not suit the others."""


class OutputError(UnderfootError):
    """An output cannot be opened or written."""


class SensorError(UnderfootError):
    """The sensor cannot be opened, or was lost. Opening it again may work."""


class FrameError(UnderfootError, ValueError):
    """One frame cannot be used. A run reports it and goes on."""


class SetupError(FrameError):
    """The frame does not suit the set-up: its kind is not the model's, or its size not the mounting's."""


class ModelError(UnderfootError):
    """A model is missing, damaged, or unsuitable for this release."""
