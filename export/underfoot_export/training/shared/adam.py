"""Adam, with a learning rate that rises briefly and then falls to zero."""

from collections.abc import Sequence

import numpy as np


class Adam:
    def __init__(
        self, parameters: Sequence[np.ndarray], rates: Sequence[float | np.ndarray], *, steps: int, decay: float = 0
    ) -> None:
        """`decay` is the weight decay, in units of the rate."""
        self._parameters = parameters
        self._rates = rates
        self._means = [np.zeros_like(parameter) for parameter in parameters]  # running, of the gradients
        self._squares = [np.zeros_like(parameter) for parameter in parameters]  # likewise, of their squares
        self._steps = steps
        self._decay = decay
        self._step = 0

    def step(self, gradients: Sequence[np.ndarray]) -> None:
        """Move the parameters, in place."""
        self._step += 1
        rising = self._step / max(self._steps / 20, 15)
        falling = 1 - (self._step - 1) / self._steps
        factor = min(rising, falling)
        for parameter, rate, mean, square, gradient in zip(
            self._parameters, self._rates, self._means, self._squares, gradients, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            usual_size = np.sqrt(square / (1 - 0.99**self._step)) + 1e-8
            parameter -= factor * rate * (mean / usual_size + self._decay * parameter)
