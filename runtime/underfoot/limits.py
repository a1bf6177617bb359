"""What underfoot takes. It needs no library, so that the config's declarations load quickly."""

from typing import Literal, get_args

Kind = Literal["colour", "grey", "nir", "thermal"]  # of frame; nir is near infrared
KINDS: tuple[Kind, ...] = get_args(Kind)

# Of a frame, in pixels.
MIN_SIDE = 32
MAX_SIDE = 8192

MAX_THREADS = 64
