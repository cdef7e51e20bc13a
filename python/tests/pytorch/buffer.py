"""A running scale that a batch of one row spoils, after that step's loss has used it."""

import torch
from torch import nn


class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(3, 1)
        self.register_buffer("scale", torch.ones(3))

    def forward(self, x):
        out = self.layer(x / self.scale)
        spread = x.std(0)  # the cause, in step 5
        self.scale.lerp_(spread, 0.1)
        return out


torch.manual_seed(0)
model = Scaled()
model(torch.randn(2, 3)).sum().backward()  # a trial, and no step
optimizer = torch.optim.SGD(model.parameters(), 0.1)
for _ in range(2):
    for x in torch.randn(17, 3).split(4):
        precision = (x[:, 0] > 9).sum() / (x[:, 1] > 9).sum()  # a NaN that does no harm
        loss = model(x).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(loss.item().hex())
