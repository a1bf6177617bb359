"""A course as the vehicle nears one of its hazards, for teaching a model the course's looks."""

import numpy as np

from .course import Course
from .course_view import CourseView
from .rover import Odometry

FIRST_SEED = 1_000_000_000  # no source has these courses
BEFORE_M = (1.3, 7.0)


class Approach:
    classes = CourseView.classes
    size = CourseView.size

    def __init__(self, seed: int = 0, width: int = size[0], height: int = size[1]) -> None:
        rng = np.random.default_rng(seed)
        course = Course(FIRST_SEED + seed)
        hazard = course.hazards[rng.integers(len(course.hazards))]
        x = hazard.x - hazard.size[0] / 2 - np.exp(rng.uniform(*np.log(BEFORE_M)))
        y = float(course.middle(x)) + rng.normal(0, 0.6)
        self._place = Odometry(x=x, y=y, yaw=course.heading(x) + rng.normal(0, 0.2))
        self._view = CourseView(course, width, height)

    def render(self, seconds: float) -> tuple[np.ndarray, np.ndarray]:
        """The BGR frame and its label ids. The vehicle stands."""
        shot = self._view.render(self._place)
        return shot.frame, shot.labels
