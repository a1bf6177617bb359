"""Which frames a model takes, and how their counts become the 8-bit levels that extractors work on."""

from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np

from underfoot.errors import SetupError, UnderfootError
from underfoot.frames import Span, apparent_kind, checked, kind_of
from underfoot.images.levels import span_of
from underfoot.images.samples import ZERO_CELSIUS
from underfoot.kernels.levels import stretch
from underfoot.limits import KINDS, Kind

from .extract.features import Settings
from .shipped import AERIAL_MODEL, DEFAULT_MODELS

PLAUSIBLE_KELVIN = 60  # how far a scene may lie outside a fixed range of temperatures


class Stretch(Settings, frozen=True, tag="stretch"):
    """The frame's own range, less its tails, so that neither an offset nor a hot or dead pixel matters."""

    tail_percent: Annotated[float, msgspec.Meta(ge=0, le=25)] = 1.0
    least_span: Annotated[int, msgspec.Meta(ge=1, le=65535)] = 32  # or an even scene's noise would fill the range
    # Added above, as a share of the range. Without it, a person and the ground's warmest patch are both white.
    headroom: Annotated[float, msgspec.Meta(ge=0, le=4)] = 0.0

    def span(self, pixels: np.ndarray) -> Span:
        low, high = span_of(pixels, self.tail_percent, self.least_span)
        return low, high + self.headroom * (high - low)


_Celsius = Annotated[float, msgspec.Meta(ge=-ZERO_CELSIUS, le=3000)]


class Radiometric(Settings, frozen=True, tag="radiometric"):
    """A fixed range of temperatures, from a camera whose counts rise evenly from absolute zero."""

    low_celsius: _Celsius
    high_celsius: _Celsius
    kelvin_per_count: Annotated[float, msgspec.Meta(ge=1e-4, le=10)] = 0.01

    def __post_init__(self) -> None:
        if not self.high_celsius - self.low_celsius >= 0.1:
            raise ValueError("the range of temperatures must run from low to high")

    @property
    def counts(self) -> Span:
        """The range as the camera gives it."""
        low = (self.low_celsius + ZERO_CELSIUS) / self.kelvin_per_count
        high = (self.high_celsius + ZERO_CELSIUS) / self.kelvin_per_count
        return low, high

    def span(self, pixels: np.ndarray) -> Span:
        low, high = self.counts
        # Plain counts lie far from any such range, and would come out as a flat picture.
        middle = sum(Stretch(tail_percent=25).span(pixels)) / 2
        margin = PLAUSIBLE_KELVIN / self.kelvin_per_count
        if not low - margin < middle < high + margin:
            raise SetupError(
                f"expected temperatures near {self.low_celsius:g} to {self.high_celsius:g} C at "
                f"{self.kelvin_per_count:g} K a count, "
                f"found {middle * self.kelvin_per_count - ZERO_CELSIUS:.0f} C; "
                "turn on the camera's radiometric output, "
                "or use a model with no fixed range"
            )
        return low, high


Mapping = Stretch | Radiometric


@dataclass(frozen=True)
class Intake:
    """The check and conversion that each frame goes through, in training and in driving alike."""

    kind: Kind  # that the model is for
    mapping: Mapping = Stretch()  # noqa: RUF009  # frozen
    declared: Kind | None = None  # what the user says the frames are
    owner: str = "the model"  # whom messages name

    def __post_init__(self) -> None:
        if self.declared is not None and self.declared not in KINDS:
            raise UnderfootError(f"expected the input to be {', '.join(KINDS)}, found {self.declared!r}")
        turns_grey = self.declared == "colour" and self.kind == "grey"
        if self.declared and self.declared != self.kind and not turns_grey:
            raise self._refusal(self.declared)

    @property
    def planes(self) -> int:
        return 3 if self.kind == "colour" else 1

    def __call__(self, frame: np.ndarray, span: Span | None = None) -> np.ndarray:
        """The frame as uint8 rows x columns x channels. `span` replaces the frame's own."""
        pixels = checked(frame)
        span = span or self.span(pixels)
        return stretched(pixels, span) if span else pixels

    def span(self, pixels: np.ndarray) -> Span | None:
        """The counts that become 0 and 255, or None to use the pixels as they are. Refuses the wrong kind of frame."""
        found = kind_of(pixels)
        if found == "colour" and self.kind in ("colour", "grey"):
            return None
        if found == "colour" and apparent_kind(pixels) == "colour":
            raise self._refusal(found)
        # One channel of 8 bits may be grey, near infrared or thermal; one of 16 is thermal unless declared otherwise.
        unexpected_counts = found == "thermal" and self.kind not in ("thermal", self.declared)
        if self.kind == "colour" or unexpected_counts:
            raise self._refusal(found)
        if isinstance(self.mapping, Radiometric) and found != "thermal":
            raise SetupError(
                f"{self.owner} needs temperatures, found an 8-bit frame; record the camera's raw 16-bit output"
            )
        if self.kind == "thermal":
            return self.mapping.span(pixels)
        if found == "thermal":  # 16 bits of reflected light, which starts at black
            _, brightest = self.mapping.span(pixels)
            return 0.0, brightest
        return None

    def _refusal(self, found: Kind) -> SetupError:
        if found == "colour" and self.kind == "thermal" and self.declared != found:
            return SetupError(
                f"{self.owner} is for thermal frames, found colour ones; false colour cannot be read as heat, so set "
                f"the camera to white-hot, or for an ordinary camera use the model {DEFAULT_MODELS[found]}"
            )
        if found in DEFAULT_MODELS:
            remedy = f"use the model {DEFAULT_MODELS[found]}"
        elif found == "thermal":
            remedy = f"if the camera looks down, pass --looks-down for the model {AERIAL_MODEL}; "
            remedy += "if not, train one on your frames with `underfoot train --input thermal`"
        else:
            remedy = f"no shipped model is for {found} frames, "
            remedy += f"so train one on yours with `underfoot train --input {found}`"
        if found == "thermal" and self.kind != "colour" and not self.declared:
            remedy += f", or pass --input {self.kind} if that is what these 16-bit frames are"
        if found == "colour":
            remedy += ", or pick one band of a multi-band file with --band"
        return SetupError(f"{self.owner} is for {self.kind} frames, found {found} ones; {remedy}")


def stretched(pixels: np.ndarray, span: Span) -> np.ndarray:
    """The first channel as 8-bit levels, which cover the span."""
    counts = np.ascontiguousarray(pixels[..., :1])
    counts.flags.writeable = False  # or Numba would compile once for each kind of array
    return stretch(counts, *span)
