"""A classifier of tokens that is too small to learn the labels' mistakes by heart."""

import numpy as np
import torch
from torch import nn

from underfoot_export.training.shared.balance import class_weights
from underfoot_export.training.shared.optimise import label_loss, rate_factor

BALANCE = 0.3
WIDTH = 256
STEPS = 1500
BATCH = 1024
RATE = 2e-3


def fitted_head(tokens: torch.Tensor, labels: torch.Tensor, *, classes: int) -> nn.Module:
    head = nn.Sequential(nn.Dropout(0.2), nn.Linear(tokens.shape[1], WIDTH), nn.GELU(), nn.Linear(WIDTH, classes))
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.1)
    counts = np.bincount(labels.numpy(), minlength=classes) + 1
    weights = torch.tensor(class_weights(counts, BALANCE), dtype=torch.float32)
    for step in range(STEPS if len(labels) else 0):
        chosen = torch.randint(len(labels), (BATCH,))
        optimiser.param_groups[0]["lr"] = RATE * rate_factor(step, STEPS)
        optimiser.zero_grad()
        label_loss(head(tokens[chosen].float()), labels[chosen], weights).mean().backward()
        optimiser.step()
    return head.eval()
