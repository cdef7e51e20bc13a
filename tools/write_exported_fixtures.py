#!/usr/bin/env python3
"""Rewrites the ONNX files in tests/diagnosis/graphs with the installed PyTorch: small models to plant faults in."""

from pathlib import Path
from typing import Any

import onnx
import torch
from torch import nn

TARGET = Path(__file__).resolve().parent.parent / "tests/diagnosis/graphs"


class Attention(nn.Module):
    """A causal transformer block, whose mask holds -inf."""

    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(8)
        self.heads = nn.Linear(8, 24)
        self.mix = nn.Sequential(nn.Linear(8, 12), nn.GELU(), nn.Linear(12, 8))

    def forward(self, x: Any) -> Any:
        query, key, value = self.heads(self.norm(x)).view(2, 5, 3, 2, 4).permute(2, 0, 3, 1, 4)
        scores = (query @ key.transpose(-1, -2) / 2).masked_fill(torch.ones(5, 5).triu(1).bool(), -torch.inf)
        x = x + (scores.softmax(-1) @ value).transpose(1, 2).reshape(2, 5, 8)
        return (x + self.mix(x)).mean(1).log_softmax(-1)


class Convolutions(nn.Module):
    """Down and up again, with a skip connection."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.Sequential(nn.Conv2d(3, 4, 3, padding=1), nn.InstanceNorm2d(4), nn.SiLU(), nn.AvgPool2d(2))
        self.up = nn.Sequential(nn.Conv2d(4, 4, 3, padding=1, groups=4), nn.Tanh(), nn.ConvTranspose2d(4, 2, 2, 2))
        self.head = nn.Sequential(nn.Upsample(scale_factor=2, mode="bilinear"), nn.Conv2d(5, 2, 1), nn.LeakyReLU())

    def forward(self, x: Any) -> Any:
        return self.head(torch.cat([x, self.up(self.down(x))], 1))[:, :, 1:-1].flatten(2)


class Recurrence(nn.Module):
    """An LSTM in both directions, and then a GRU."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.LSTM(3, 4, batch_first=True, bidirectional=True)
        self.second = nn.GRU(8, 4, batch_first=True)
        self.head = nn.Linear(4, 2)

    def forward(self, x: Any) -> Any:
        return self.head(self.second(self.first(x)[0])[0]).sigmoid().cumsum(1)


def write(name: str, module: Any, *shape: int) -> None:
    path = TARGET / f"{name}.onnx"
    torch.onnx.export(module.eval(), (torch.randn(*shape),), path, input_names=["x"], opset_version=18, dynamo=False)
    onnx.checker.check_model(path)


def main() -> None:
    torch.manual_seed(0)
    write("attention", Attention(), 2, 5, 8)
    write("convolutions", Convolutions(), 2, 3, 6, 6)
    write("recurrence", Recurrence(), 2, 4, 3)


if __name__ == "__main__":
    main()
