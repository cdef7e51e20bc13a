"""A policy whose distribution refuses a NaN before there is any loss."""

import torch
from torch import nn

torch.manual_seed(0)
policy = nn.Linear(4, 2)
optimizer = torch.optim.Adam(policy.parameters())
for step in range(1, 9):
    states = torch.randn(6, 4) * (1000 if step == 5 else 1)
    weights = policy(states).exp()  # the cause, in step 5
    choice = torch.distributions.Categorical(weights / weights.sum(1, keepdim=True))
    loss = -(choice.log_prob(choice.sample()) * states[:, 0]).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(loss.item().hex())
