"""Training the small net on a pool of views, each of which it sees several times."""

import time
from collections.abc import Iterable
from typing import Any

import torch
from torch import nn
from torch.nn import functional
from tqdm import tqdm

from .batches import CELL_LEVELS, Batch
from .checkpoint import Checkpoint
from .net import WIDTHS, Net
from .optimise import Muon, label_loss, mixed_precision, rate_factor
from .teacher import HINTS, Teacher

RATE, DECAY = 8e-3, 0.2
OPINION_SHARE = 0.7  # of the loss; the labels have the rest
HINT_WEIGHT = 0.5
NOVELTY_WEIGHT = 0.1
SAVE_EVERY_S = 30


def fill_pool(batches: Iterable[Batch], count: int, teacher: Teacher | None, device: torch.device) -> Batch:
    pool: Batch = {}
    filled = 0
    with tqdm(desc="Making views", total=count, unit=" views", mininterval=1) as progress:
        for loaded in batches:
            batch = {key: values.to(device) for key, values in loaded.items()}
            if teacher:
                batch |= teacher.lessons(batch.pop("pixels"))
            pool = pool or {key: values.new_empty((count, *values.shape[1:])) for key, values in batch.items()}
            for key, values in batch.items():
                pool[key][filled : filled + len(values)] = values
            filled += len(batch["cells"])
            progress.update(len(batch["cells"]))
    return pool


class Student(nn.Module):
    """The net, with layers that only training needs: they predict the teacher's features."""

    def __init__(self, features: int, class_weights: torch.Tensor) -> None:
        super().__init__()
        self.net = Net(features, len(class_weights))
        self.hints = nn.ModuleDict({"x2": nn.Conv2d(WIDTHS[1], HINTS, 1), "x4": nn.Conv2d(WIDTHS[2], HINTS, 1)})
        self.class_weights = class_weights

    def loss(self, batch: Batch) -> torch.Tensor:
        cells = (batch["cells"] / CELL_LEVELS).contiguous(memory_format=torch.channels_last)
        with mixed_precision(cells.device):
            outputs = self.net(cells)
            hints = [layer(outputs[name]).float() for name, layer in self.hints.items() if "hints" in batch]
        logits, strange = outputs["logits"].float().contiguous(), batch["strange"].float()
        loss = label_loss(logits, batch["labels"], self.class_weights)
        if hints:
            disagreement = functional.cross_entropy(logits, batch["opinions"].float(), reduction="none").mean((1, 2))
            loss = loss.lerp((disagreement * (1 - strange)).mean(), OPINION_SHARE)
            wanted = batch["hints"].float()
            loss = loss + HINT_WEIGHT * (
                functional.mse_loss(hints[0], wanted) + functional.mse_loss(hints[1], functional.avg_pool2d(wanted, 2))
            )
        return loss + NOVELTY_WEIGHT * functional.binary_cross_entropy_with_logits(
            outputs["novelty"].float().flatten(), strange
        )

    def fit(self, pool: Batch, steps: int, batch: int, seed: int, checkpoint: Checkpoint, saved: Any) -> None:
        inner = {f"net.convs.{name}.weight" for name in self.net.convs if name not in ("logits", "novelty")}
        matrices, others = (
            [p for name, p in self.named_parameters() if (name in inner) == side] for side in (True, False)
        )
        optimisers = [Muon(list(matrices), RATE, DECAY), torch.optim.Adam(others, RATE, (0.9, 0.98), fused=True)]
        for optimiser, state in zip(optimisers, saved["optimisers"] if saved else (), strict=False):
            optimiser.load_state_dict(state)
        first, saved_at = saved["step"] if saved else 0, time.monotonic()
        chooser = torch.Generator(self.class_weights.device)
        self.train()
        for step in tqdm(range(first, steps), "Fitting", steps, initial=first, unit=" steps", mininterval=1):
            chooser.manual_seed(seed + 1_000_003 * step)  # so that a resumed run draws the same batches
            chosen = torch.randint(len(pool["cells"]), (batch,), generator=chooser, device=chooser.device)
            self.zero_grad()
            self.loss({key: values[chosen] for key, values in pool.items()}).backward()
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = RATE * rate_factor(step, steps)
                optimiser.step()
            if step + 1 == steps or time.monotonic() - saved_at > SAVE_EVERY_S:
                states = [optimiser.state_dict() for optimiser in optimisers]
                checkpoint.save("student", {"step": step + 1, "weights": self.state_dict(), "optimisers": states})
                saved_at = time.monotonic()
