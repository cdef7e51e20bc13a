"""pytorch_models.py MODEL ROWS: trains in PyTorch. Each function gives a model with 10 classes, and a batch for it."""

import sys

import torch
from torch import nn
from turns import steps


def dense(rows: int) -> tuple[nn.Module, torch.Tensor]:
    hidden = [nn.Linear(784, 1024), nn.ReLU(), nn.Dropout(0.2), nn.Linear(1024, 1024), nn.ReLU(), nn.Dropout(0.2)]
    return nn.Sequential(*hidden, nn.Linear(1024, 10)), torch.rand(rows, 784)


def convolutions(rows: int) -> tuple[nn.Module, torch.Tensor]:
    blocks: list[nn.Module] = []
    for channels, stride in ((3, 1), (48, 2), (48, 1), (48, 2)):
        blocks += [nn.Conv2d(channels, 48, 3, stride), nn.BatchNorm2d(48), nn.ReLU(inplace=True)]
    return nn.Sequential(*blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(48, 10)), torch.rand(rows, 3, 32, 32)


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


def transformer(rows: int) -> tuple[nn.Module, torch.Tensor]:
    blocks = [Block(96) for _ in range(4)]
    model = nn.Sequential(nn.Embedding(1000, 96), *blocks, nn.Flatten(), nn.Linear(32 * 96, 10))
    return model, torch.randint(1000, (rows, 32))


def main() -> None:
    build = {"dense": dense, "convolutions": convolutions, "transformer": transformer}[sys.argv[1]]
    model, batch = build(int(sys.argv[2]))
    optimizer, labels = torch.optim.AdamW(model.parameters(), 1e-5), torch.randint(10, (len(batch),))
    for _ in steps():
        loss = nn.functional.cross_entropy(model(batch.clone()), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


if __name__ == "__main__":
    main()
