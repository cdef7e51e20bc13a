"""PyTorch's cases for record.py."""

from collections.abc import Callable

import torch
from torch import nn

import gdbg.pytorch
from gdbg.watch import Watch

Build = Callable[[], tuple[nn.Module, torch.Tensor]]  # a model with 10 classes, and a batch for it


def dense() -> tuple[nn.Module, torch.Tensor]:
    hidden = [nn.Linear(784, 1024), nn.ReLU(), nn.Dropout(0.2), nn.Linear(1024, 1024), nn.ReLU(), nn.Dropout(0.2)]
    return nn.Sequential(*hidden, nn.Linear(1024, 10)), torch.rand(128, 784)


def convolutions() -> tuple[nn.Module, torch.Tensor]:
    blocks: list[nn.Module] = []
    for channels, stride in ((3, 1), (48, 2), (48, 1), (48, 2)):
        blocks += [nn.Conv2d(channels, 48, 3, stride), nn.BatchNorm2d(48), nn.ReLU(inplace=True)]
    return nn.Sequential(*blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(48, 10)), torch.rand(32, 3, 32, 32)


class Block(nn.Module):
    """A transformer's layer written out, and so of many small calls."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.project, self.out = nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mix = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        query, key, value = (
            part.unflatten(2, (4, -1)).transpose(1, 2) for part in self.project(self.norm(x)).chunk(3, 2)
        )
        weights = nn.functional.dropout((query @ key.transpose(2, 3) / key.size(3) ** 0.5).softmax(3), 0.1)
        x = x + self.out((weights @ value).transpose(1, 2).reshape(x.shape))
        return x + self.mix(x)


def transformer() -> tuple[nn.Module, torch.Tensor]:
    blocks = [Block(96) for _ in range(4)]
    return nn.Sequential(nn.Embedding(1000, 96), *blocks, nn.Flatten(), nn.Linear(32 * 96, 10)), torch.randint(
        1000, (14, 32)
    )


def loop(build: Build, steps: int, recorded: bool) -> Callable[[], None]:
    model, batch = build()
    optimizer, labels = torch.optim.AdamW(model.parameters(), 1e-5), torch.randint(10, (len(batch),))
    mode = gdbg.pytorch.install(Watch("why")) if recorded else None
    at = mode.leave() if mode else None  # so that the other copy runs without it

    def turn() -> None:
        if mode:
            mode.resume(at)
        for _ in range(steps):
            loss = nn.functional.cross_entropy(model(batch.clone()), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        if mode:
            assert mode.training.active and mode.training.step
            mode.leave()

    return turn
