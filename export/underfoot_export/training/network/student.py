"""Training the small net on one pool of views after another. It sees each view several times."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import nn
from torch.nn import functional
from tqdm import tqdm

from underfoot.classes import UNKNOWN
from underfoot_export.augment.cells import CELL_LEVELS
from underfoot_export.training.shared.optimise import Muon, label_loss, rate_factor
from underfoot_export.training.shared.precision import in_quick_floats, quick_floats
from underfoot_export.training.teacher.lessons import HINTS

from .batches import Batch
from .checkpoint import Checkpoint
from .torch_net import TorchNet
from .wiring import Outputs

log = logging.getLogger(__name__)

RATE = 8e-3
DECAY = 0.2
# The losses' weights with a teacher. Without one, labels have the weight 1.
LABEL_WEIGHT = 0.65
OPINION_WEIGHT = 0.5
HINT_WEIGHT = 1.5
STRANGER_WEIGHT = 0.25  # of the loss of novelty
# From above, one false person aborts a landing, yet is too few cells to count in a mean. So the worst count extra.
ALARM_WEIGHT = 0.05
ALARM_CELLS = 8
POOL_VIEWS = 10_000  # in memory at once, at most
SAVE_EVERY_S = 30


class Student(nn.Module):
    """The net, with layers that only training needs: they predict the teacher's features."""

    def __init__(self, net: TorchNet, class_weights: torch.Tensor, *, alarming: Sequence[int] = ()) -> None:
        """`alarming` are the labels that must not turn up anywhere in a view that has none of them."""
        super().__init__()
        self._alarming = list(alarming)
        self.net = net
        self.half_hints = nn.Conv2d(net.half_width, HINTS, 1)
        self.quarter_hints = nn.Conv2d(net.quarter_width, HINTS, 1)
        self.class_weights = class_weights

    def loss(self, batch: Batch) -> torch.Tensor:
        with in_quick_floats():
            outputs = self.net(batch["cells"].permute(0, 3, 1, 2).to(quick_floats()) / CELL_LEVELS)
            hint_loss = self._hint_loss(outputs, batch) if "hints" in batch else None
        logits = outputs.logits.contiguous().float()
        loss = (label_loss(logits, batch["labels"], self.class_weights) * batch["weights"]).mean()
        if hint_loss is not None:
            disagreement = functional.cross_entropy(functional.avg_pool2d(logits, 2), batch["opinions"].float())
            loss = LABEL_WEIGHT * loss + OPINION_WEIGHT * disagreement + HINT_WEIGHT * hint_loss
        if self._alarming:
            loss = loss + ALARM_WEIGHT * false_alarm_loss(logits, batch["labels"], self._alarming)
        novelty = outputs.novelty.float().flatten()
        return loss + STRANGER_WEIGHT * functional.binary_cross_entropy_with_logits(novelty, batch["strange"].float())

    def _hint_loss(self, outputs: Outputs, batch: Batch) -> torch.Tensor:
        hints = batch["hints"].permute(0, 3, 1, 2)
        valid = batch["untouched"].float()
        at_half = _squared_errors(self.half_hints(outputs.half), hints)
        at_quarter = _squared_errors(self.quarter_hints(outputs.quarter), functional.avg_pool2d(hints, 2))
        return (at_half * valid).mean() + (at_quarter * functional.avg_pool2d(valid, 2).floor()).mean()

    def fit(
        self,
        make_pool: Callable[[range], Batch],
        *,
        views: int,
        steps: int,
        batch: int,
        seed: int,
        checkpoint: Checkpoint,
        saved: dict[str, Any] | None,
    ) -> None:
        """Train up to step `steps`, from the start or from where `saved` left off.

        `make_pool` gives the views of any numbers below `views`.
        """
        optimisers = self._optimisers()
        first = 0
        if saved:
            first = saved["step"]
            log.info("Resuming from step %d of %d.", first, steps)
            self.load_state_dict(saved["weights"])
            for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
                optimiser.load_state_dict(state)
        saved_at = time.monotonic()
        chooser = torch.Generator()
        pools = math.ceil(views / POOL_VIEWS)
        pool: Batch = {}
        pool_number = None
        self.train()
        for step in tqdm(range(first, steps), "Fitting", steps, initial=first, unit=" steps", mininterval=1):
            if pool_number != step * pools // steps:
                pool_number = step * pools // steps
                pool.clear()  # so that two are never in memory
                pool = make_pool(range(pool_number, views, pools))
            chooser.manual_seed(seed + 1_000_003 * step)  # so that a resumed run draws the same batches
            chosen = torch.randint(len(pool["cells"]), (batch,), generator=chooser)
            self.zero_grad()
            self.loss({key: values[chosen] for key, values in pool.items()}).backward()
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = RATE * rate_factor(step, steps)
                optimiser.step()
            if step + 1 == steps or time.monotonic() - saved_at > SAVE_EVERY_S:
                states = [optimiser.state_dict() for optimiser in optimisers]
                checkpoint.save({"step": step + 1, "weights": self.state_dict(), "optimisers": states})
                saved_at = time.monotonic()

    def _optimisers(self) -> list[torch.optim.Optimizer]:
        """Muon for the inner layers' kernels, and Adam for all the rest."""
        inner = {f"net.convs.{name}.weight" for name in self.net.convs if name not in ("logits", "novelty")}
        kernels: list[torch.Tensor] = [parameter for name, parameter in self.named_parameters() if name in inner]
        others = [parameter for name, parameter in self.named_parameters() if name not in inner]
        return [Muon(kernels, RATE, DECAY), torch.optim.Adam(others, RATE, betas=(0.9, 0.98), fused=True)]


def false_alarm_loss(logits: torch.Tensor, labels: torch.Tensor, alarming: list[int]) -> torch.Tensor:
    """The cross-entropy of the labelled cells that most seem to be of these classes, in views that have none."""
    others = [label for label in range(logits.shape[1]) if label not in alarming]
    losses = (logits.logsumexp(1) - logits[:, others].logsumexp(1)) * (labels != UNKNOWN)
    is_empty = ~torch.isin(labels.long(), torch.tensor(alarming)).flatten(1).any(1)
    return (losses.flatten(1).topk(ALARM_CELLS).values.mean(1) * is_empty).mean()


def _squared_errors(given: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    """Their mean over the channels, which lie last in memory."""
    errors = functional.mse_loss(given.permute(0, 2, 3, 1), wanted.permute(0, 2, 3, 1), reduction="none")
    return errors.sum(3, dtype=torch.float32) / HINTS
