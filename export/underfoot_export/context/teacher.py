"""A large pretrained network, tuned on the dataset, whose opinions and features the small net learns."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import nn
from torch.nn import functional
from tqdm import tqdm

from underfoot import UnderfootError

from .batches import Batch
from .optimise import label_loss, mixed_precision, rate_factor

PATCH = 14  # pixels, in every DINOv2
LAYERS = 4  # the last ones, whose tokens the head reads
HINTS = 48  # principal components of the last layer that the small net must predict
BATCH = 32
BACKBONE_RATE, HEAD_RATE = 1.5e-5, 1e-3


class Teacher(nn.Module):
    def __init__(self, name: str, classes: int) -> None:
        from transformers import Dinov2Model

        super().__init__()
        try:
            self.backbone: Any = Dinov2Model.from_pretrained(name, use_safetensors=True)
        except (OSError, ValueError, RuntimeError) as error:
            raise UnderfootError(
                f"{name}: expected a DINOv2 model's name or folder ({str(error).splitlines()[0]})"
            ) from None
        width = self.backbone.config.hidden_size
        # Each token gives 2x2 cells.
        self.head = nn.Sequential(
            nn.Dropout2d(0.1),
            nn.Conv2d(LAYERS * width, 256, 1),
            nn.GELU(),
            nn.Conv2d(256, 4 * classes, 3, padding=1),
            nn.PixelShuffle(2),
        )
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("components", torch.zeros(width, HINTS))

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """From BGR bytes: logits for each cell, and the last layer's tokens as batch x rows x columns x features."""
        count, height, width, _ = pixels.shape
        with mixed_precision(pixels.device):
            states = self.backbone(
                (pixels.flip(3).permute(0, 3, 1, 2) - 115.0) / 58, output_hidden_states=True
            ).hidden_states
            tokens = [
                self.backbone.layernorm(state[:, 1:]).view(count, height // PATCH, width // PATCH, -1)
                for state in states[-LAYERS:]
            ]
            return self.head(torch.cat(tokens, 3).permute(0, 3, 1, 2)).float(), tokens[-1].float()

    def fit(self, batches: Iterable[Batch], steps: int, class_weights: torch.Tensor) -> None:
        groups = [
            {"params": self.backbone.parameters(), "lr": BACKBONE_RATE},
            {"params": self.head.parameters(), "lr": HEAD_RATE},
        ]
        optimiser = torch.optim.AdamW(groups, weight_decay=0.05, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: rate_factor(step, steps))
        self.train()
        recent: list[torch.Tensor] = []
        for batch in tqdm(batches, "Tuning the teacher", steps, unit=" steps", mininterval=1):
            logits, tokens = self(batch["pixels"].to(class_weights.device))
            optimiser.zero_grad()
            label_loss(logits, batch["labels"].to(class_weights.device), class_weights).backward()
            optimiser.step()
            schedule.step()
            recent = [*recent[-20:], tokens.detach().flatten(0, 2)[::5]]
        sample = torch.cat(recent)
        variances, axes = torch.linalg.eigh(torch.cov(sample.T))
        # Halfway to whitening: the first components matter most, but must not drown the rest.
        scales = variances[-HINTS:].clamp_min(1e-6) ** -0.25
        self.centre, self.components = (
            sample.mean(0),
            axes[:, -HINTS:] * scales / (variances[-HINTS:] * scales**2).mean().sqrt(),
        )

    @torch.no_grad()
    def lessons(self, pixels: torch.Tensor) -> Batch:
        logits, tokens = self.eval()(pixels)
        hints = ((tokens - self.centre) @ self.components).permute(0, 3, 1, 2)
        return {"opinions": functional.softmax(logits, 1).half(), "hints": hints.half()}
