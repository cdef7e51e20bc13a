"""A compiled module, and a loss whose guard protects its value and not its gradient."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(3, 3, bias=False)

    def forward(self, x):
        energy = self.layer(x).square().sum(1)
        return torch.where(energy > 0, torch.log(energy), 0.0)  # the cause, in step 4


torch.manual_seed(0)
model = torch.compile(Model(), backend="eager", fullgraph=True)
optimizer = torch.optim.SGD(model.parameters(), 0.01)
for step in range(1, 7):
    x = torch.randn(5, 3)
    x[1] *= step != 4
    loss = model(x).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(loss.item().hex())
