"""What a setting's declaration may say of it, besides its type and its default."""

from dataclasses import dataclass
from enum import Enum, auto


@dataclass(frozen=True)
class Flag:
    """The setting's flag on `underfoot run` and `underfoot profile`. Its type decides how the flag is read."""

    name: str
    help: str
    metavar: str | None = None
    default: str | None = None  # in words, where the value itself would say too little


class Mark(Enum):
    """A mark on a whole table holds for each of its keys."""

    FILE = auto()  # a path to read: it starts beside the config, and its file goes to the board
    MODEL = auto()  # the same, unless it is a shipped model's name
    OUTPUT = auto()  # a path to write: it starts beside the config, or on a board in the service's folder
    ADDRESS = auto()  # it may hold a password, so only its safe parts are shown or stored
    SECRET = auto()  # it is never shown or stored
    REPLAYED = auto()  # a replay takes it from the recording, unless the user sets it
    CONNECTS = auto()  # it belongs to an output or to a link with the vehicle, which a trial run leaves out
