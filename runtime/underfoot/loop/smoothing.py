"""Steady labels from frame to frame."""

from dataclasses import replace

import numpy as np

from underfoot.frames import Span
from underfoot.kernels.steady import blend
from underfoot.model.labeler import Estimate
from underfoot.report import Past

KEEP = 0.85  # of the past, in a cell where nothing happens
JUMP = 0.3  # in any class's share
CHANGE = 0.2  # in the picture, relative to its brightness
SPAN_RATE = 0.1  # of the way to each frame's own range
SPAN_SHIFT = 0.15  # of the range, at both of its ends


class Smoother:
    """Averages over time only where neither the picture nor the opinion moves, so that nothing new is delayed."""

    def __init__(self) -> None:
        self.past = Past()

    def steady_span(self, span: Span) -> Span:
        """The range of counts follows the scene slowly, but a jump, as after the camera's shutter, at once."""
        if self.past.span:
            low, high = span
            past_low, past_high = self.past.span
            width = past_high - past_low
            shifted = min(abs(low - past_low), abs(high - past_high)) > SPAN_SHIFT * width
            if not shifted and 0.5 < (high - low) / width < 2:
                span = past_low + SPAN_RATE * (low - past_low), past_high + SPAN_RATE * (high - past_high)
        self.past = Past(self.past.frame, span)
        return span

    def __call__(self, estimate: Estimate, thumbnail: np.ndarray) -> Estimate:
        if self.past.frame:
            last_memberships, last_thumbnail = self.past.frame
            if last_memberships.shape == estimate.memberships.shape and last_thumbnail.shape == thumbnail.shape:
                blended = blend(estimate.memberships, last_memberships, thumbnail, last_thumbnail, KEEP, JUMP, CHANGE)
                estimate = replace(estimate, memberships=blended)
        # A copy, since the caller may write to its result.
        self.past = Past((estimate.memberships.copy(), thumbnail), self.past.span)
        return estimate
