"""Training the small net on a pool of views, each of which it sees several times."""

import time
from typing import Any

import torch
from torch import nn
from torch.nn import functional
from tqdm import tqdm

from underfoot_export.augment.cells import CELL_LEVELS

from .batches import Batch
from .checkpoint import Checkpoint
from .optimise import Muon, label_loss, rate_factor
from .teacher import HINTS
from .torch_net import TorchNet
from .wiring import NOVELTY_WEIGHT

RATE = 8e-3
DECAY = 0.2
# The losses' weights with a teacher. Without one, labels have the weight 1.
LABEL_WEIGHT = 0.65
OPINION_WEIGHT = 0.5
HINT_WEIGHT = 1.5
SAVE_EVERY_S = 30


class Student(nn.Module):
    """The net, with layers that only training needs: they predict the teacher's features."""

    def __init__(self, net: TorchNet, class_weights: torch.Tensor) -> None:
        super().__init__()
        self.net = net
        self.half_hints = nn.Conv2d(net.half_width, HINTS, 1)
        self.quarter_hints = nn.Conv2d(net.quarter_width, HINTS, 1)
        self.class_weights = class_weights

    def loss(self, batch: Batch, lessons: torch.Tensor | None) -> torch.Tensor:
        outputs = self.net((batch["cells"] / CELL_LEVELS).contiguous(memory_format=torch.channels_last))
        logits = outputs.logits.contiguous()
        loss = label_loss(logits, batch["labels"], self.class_weights)
        if lessons is not None:
            # Lessons are carried to where each view shows their frame, on a grid of half the cells' size.
            taught = functional.grid_sample(
                lessons[batch["scene"]], batch["places"].float(), padding_mode="reflection", align_corners=False
            )
            hints = taught[:, :HINTS]
            opinions = taught[:, HINTS:]
            valid = batch["untouched"][:, None].float()
            disagreement = functional.cross_entropy(functional.avg_pool2d(logits, 2), opinions, reduction="none")
            loss = LABEL_WEIGHT * loss + OPINION_WEIGHT * (disagreement * valid[:, 0]).mean()
            loss = loss + HINT_WEIGHT * _hint_loss(self.half_hints(outputs.half), hints, valid)
            loss = loss + HINT_WEIGHT * _hint_loss(self.quarter_hints(outputs.quarter), hints, valid)
        novelty_loss = functional.binary_cross_entropy_with_logits(outputs.novelty.flatten(), batch["strange"].float())
        return loss + NOVELTY_WEIGHT * novelty_loss

    def fit(
        self,
        pool: Batch,
        lessons: torch.Tensor | None,
        *,
        steps: int,
        batch: int,
        seed: int,
        checkpoint: Checkpoint,
        saved: dict[str, Any] | None,
    ) -> None:
        """Train up to step `steps`, from the start or from where `saved` left off."""
        optimisers = self._optimisers()
        first = 0
        if saved:
            first = saved["step"]
            for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
                optimiser.load_state_dict(state)
        saved_at = time.monotonic()
        chooser = torch.Generator()
        self.train()
        for step in tqdm(range(first, steps), "Fitting", steps, initial=first, unit=" steps", mininterval=1):
            chooser.manual_seed(seed + 1_000_003 * step)  # so that a resumed run draws the same batches
            chosen = torch.randint(len(pool["cells"]), (batch,), generator=chooser)
            self.zero_grad()
            self.loss({key: values[chosen] for key, values in pool.items()}, lessons).backward()
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = RATE * rate_factor(step, steps)
                optimiser.step()
            if step + 1 == steps or time.monotonic() - saved_at > SAVE_EVERY_S:
                states = [optimiser.state_dict() for optimiser in optimisers]
                checkpoint.save("student", {"step": step + 1, "weights": self.state_dict(), "optimisers": states})
                saved_at = time.monotonic()

    def _optimisers(self) -> list[torch.optim.Optimizer]:
        """Muon for the inner layers' kernels, and Adam for all the rest."""
        inner = {f"net.convs.{name}.weight" for name in self.net.convs if name not in ("logits", "novelty")}
        kernels: list[torch.Tensor] = [parameter for name, parameter in self.named_parameters() if name in inner]
        others = [parameter for name, parameter in self.named_parameters() if name not in inner]
        return [Muon(kernels, RATE, DECAY), torch.optim.Adam(others, RATE, betas=(0.9, 0.98), fused=True)]


def _hint_loss(predicted: torch.Tensor, hints: torch.Tensor, valid: torch.Tensor) -> torch.Tensor:
    """The squared error from the hints, pooled to the prediction's size, in the cells that are valid all over."""
    pooling = hints.shape[-1] // predicted.shape[-1]
    error = predicted - functional.avg_pool2d(hints, pooling)
    return torch.where(functional.avg_pool2d(valid, pooling) == 1, error**2, 0).mean()
