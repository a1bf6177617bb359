"""Mistakes that a user can mend. Each message names the cause and the remedy."""


class UnderfootError(Exception):
    """The command line prints these without a traceback."""


class FrameError(UnderfootError, ValueError):
    """One frame cannot be used. A run reports it and goes on."""


class KindError(FrameError):
    """The frame comes from a kind of sensor that the model was not trained for."""
