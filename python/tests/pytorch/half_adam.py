"""Adam on float16 weights, where its epsilon is 0."""

import torch
from torch import nn

torch.manual_seed(0)
model = nn.Embedding(10, 4).half()
optimizer = torch.optim.Adam(model.parameters())
for _ in range(3):
    loss = model(torch.tensor([1, 2])).square().sum()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()  # the cause, in step 1
    print(loss.item().hex())
