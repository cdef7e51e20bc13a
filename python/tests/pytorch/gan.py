"""A GAN with two optimizers and three backward passes a step, whose generator learns the log of a saturated critic."""

import torch
from torch import nn

torch.manual_seed(0)
generator = nn.Sequential(nn.Linear(4, 16), nn.BatchNorm1d(16), nn.ReLU(inplace=True), nn.Linear(16, 2))
critic = nn.Sequential(nn.Linear(2, 16), nn.LeakyReLU(0.2), nn.Dropout(0.3), nn.Linear(16, 1))
of_generator, of_critic = torch.optim.Adam(generator.parameters()), torch.optim.RMSprop(critic.parameters(), 1e-3)
criterion = nn.BCEWithLogitsLoss()

for step in range(1, 21):
    real, fake = torch.randn(8, 2) + 3, generator(torch.randn(8, 4))
    critic.zero_grad()
    criterion(critic(real), torch.ones(8, 1)).backward()
    criterion(critic(fake.detach()), torch.zeros(8, 1)).backward()
    of_critic.step()

    generator.zero_grad()
    sharpness = 1e5 if step == 7 else 1.0
    belief = torch.sigmoid(sharpness * critic(fake))
    loss = -torch.log(belief * (1 - belief)).mean()  # the cause, in step 7
    loss.backward()
    of_generator.step()
    print(step, loss.item().hex())
