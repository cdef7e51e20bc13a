"""An LSTM whose state goes from step to step, with accumulation, and a custom function with a faulty backward pass."""

import torch
from torch import nn


class Magnitude(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        return x.abs()

    @staticmethod
    def backward(context, gradient):
        (x,) = context.saved_tensors
        return gradient * x / x.abs()  # the cause, in step 8


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.out, self.state = nn.LSTM(3, 5, 2, dropout=0.2), nn.Linear(5, 1), None

    def forward(self, x):
        hidden, state = self.lstm(x, self.state)
        self.state = tuple(part.detach() for part in state)
        return self.out(hidden)[..., 0]


torch.manual_seed(0)
model = Model()
optimizer = torch.optim.Adagrad(model.parameters())
for step in range(1, 13):
    x, present = torch.randn(4, 2, 3), torch.ones(4, 2)
    present[3, 1] = step != 8
    loss = Magnitude.apply((model(x) - x.sum(2)) * present).mean()
    loss.backward()
    if step % 3 == 0:
        optimizer.step()
        optimizer.zero_grad()
    print(loss.item().hex())
