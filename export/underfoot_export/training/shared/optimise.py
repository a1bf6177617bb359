"""What the teacher's and the small net's training share."""

import torch
from torch.nn import functional

from underfoot.classes import UNKNOWN

from .precision import quick_floats


def rate_factor(step: int, steps: int) -> float:
    """The learning rate's share of its peak: a short rise, then a straight fall to zero."""
    return min((step + 1) / (0.04 * steps + 1), 1 - step / steps)


def label_loss(logits: torch.Tensor, labels: torch.Tensor, class_weights: torch.Tensor) -> torch.Tensor:
    """Each cell's cross-entropy, which is zero where it has no label."""
    return functional.cross_entropy(logits, labels.long(), class_weights, ignore_index=UNKNOWN, reduction="none")


class Muon(torch.optim.Optimizer):
    """Momentum whose steps are made orthogonal (Jordan and others, 2024): it needs far fewer steps than Adam here.

    torch's own works in bfloat16 even on CPUs that have to emulate it.
    """

    def __init__(self, matrices: list[torch.Tensor], rate: float, decay: float) -> None:
        super().__init__(matrices, {"lr": rate, "decay": decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in group["params"]:
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            momentum.lerp_(matrix.grad, 0.05)
            update = _orthogonalised(matrix.grad.lerp(momentum, 0.95))
            matrix.mul_(1 - group["lr"] * group["decay"])
            matrix.sub_(update, alpha=0.2 * group["lr"] * max(matrix.shape) ** 0.5)


def _orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """Nearly the closest orthogonal matrix, by Newton-Schulz iteration."""
    matrix = functional.normalize(matrix.flatten(), dim=0).view_as(matrix).to(quick_floats())
    for _ in range(5):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix
