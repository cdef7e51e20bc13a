"""A convolutional net with loader workers, a scheduler, clipping, and an evaluation after each epoch."""

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(1, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(True), nn.MaxPool2d(2))
        self.head = nn.Linear(64, 3)

    def forward(self, images):
        return self.head(F.dropout(self.stem(images).flatten(1), 0.2, self.training))


def main():
    torch.manual_seed(0)
    data = TensorDataset(torch.rand(40, 1, 8, 8), torch.randint(3, (40,)))
    net = Net()
    optimizer = torch.optim.SGD(net.parameters(), 0.05, momentum=0.9)
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.5)
    for epoch in range(4):
        net.train()
        for batch, (images, classes) in enumerate(DataLoader(data, 8, shuffle=True, num_workers=epoch % 2)):
            if (epoch, batch) == (2, 3):
                images[5] = 0.5
            images = images - images.mean((2, 3), keepdim=True)
            images /= images.std((2, 3), keepdim=True)  # the cause, in step 14
            loss = F.cross_entropy(net(images), classes)
            optimizer.zero_grad(set_to_none=False)
            loss.backward()
            nn.utils.clip_grad_norm_(net.parameters(), 1.0)
            optimizer.step()
            print(loss.item().hex())
        schedule.step()
        net.eval()
        with torch.inference_mode():
            print(net(data.tensors[0]).sum().item().hex())


if __name__ == "__main__":
    main()
