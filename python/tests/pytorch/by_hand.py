"""No module and no optimizer: a normalised step, and a batch on which the hinge loss has no gradient."""

import torch

torch.manual_seed(0)
w = (0.1 * torch.randn(3)).requires_grad_()
b = torch.zeros(1, requires_grad=True)
for step in range(1, 11):
    x = torch.randn(16, 3)
    margin = -100 if step == 6 else 1
    loss = (margin - x[:, 0].sign() * (x @ w + b)).clamp(min=0).mean()
    loss.backward()
    with torch.no_grad():
        b -= 0.1 * b.grad
        w -= 0.1 * w.grad / w.grad.norm()  # the cause, in step 6
        w.grad.zero_()
        b.grad.zero_()
    print(loss.item().hex())
