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
from .net import Net
from .optimise import Muon, label_loss, rate_factor
from .teacher import HINTS
from .wiring import NOVELTY_WEIGHT, WIDTHS

RATE, DECAY = 8e-3, 0.2
# With a teacher; without one, labels have the weight 1.
LABEL_WEIGHT, OPINION_WEIGHT, HINT_WEIGHT = 0.65, 0.5, 1.5
SAVE_EVERY_S = 30


class Student(nn.Module):
    """The net, with layers that only training needs: they predict the teacher's features."""

    def __init__(self, features: int, class_weights: torch.Tensor) -> None:
        super().__init__()
        self.net = Net(features, len(class_weights))
        self.hints = nn.ModuleDict({"x2": nn.Conv2d(WIDTHS[1], HINTS, 1), "x4": nn.Conv2d(WIDTHS[2], HINTS, 1)})
        self.class_weights = class_weights

    def loss(self, batch: Batch, lessons: torch.Tensor | None) -> torch.Tensor:
        outputs = self.net((batch["cells"] / CELL_LEVELS).contiguous(memory_format=torch.channels_last))
        logits = outputs["logits"].contiguous()
        loss = label_loss(logits, batch["labels"], self.class_weights)
        if lessons is not None:
            taught = functional.grid_sample(
                lessons[batch["scene"]], batch["places"].float(), padding_mode="reflection", align_corners=False
            )
            valid = batch["untouched"][:, None].float()
            disagreement = functional.cross_entropy(
                functional.avg_pool2d(logits, 2), taught[:, HINTS:], reduction="none"
            )
            loss = LABEL_WEIGHT * loss + OPINION_WEIGHT * (disagreement * valid[:, 0]).mean()
            for name, pooling in (("x2", 1), ("x4", 2)):
                error = self.hints[name](outputs[name]) - functional.avg_pool2d(taught[:, :HINTS], pooling)
                loss = loss + HINT_WEIGHT * (error**2 * (functional.avg_pool2d(valid, pooling) == 1)).mean()
        return loss + NOVELTY_WEIGHT * functional.binary_cross_entropy_with_logits(
            outputs["novelty"].flatten(), batch["strange"].float()
        )

    def fit(
        self,
        pool: Batch,
        lessons: torch.Tensor | None,
        steps: int,
        batch: int,
        seed: int,
        checkpoint: Checkpoint,
        saved: Any,
    ) -> None:
        inner = {f"net.convs.{name}.weight" for name in self.net.convs if name not in ("logits", "novelty")}
        matrices, others = (
            [p for name, p in self.named_parameters() if (name in inner) == side] for side in (True, False)
        )
        optimisers = [Muon(list(matrices), RATE, DECAY), torch.optim.Adam(others, RATE, (0.9, 0.98), fused=True)]
        for optimiser, state in zip(optimisers, saved["optimisers"] if saved else (), strict=False):
            optimiser.load_state_dict(state)
        first, saved_at = saved["step"] if saved else 0, time.monotonic()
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
