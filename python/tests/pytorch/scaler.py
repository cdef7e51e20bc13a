"""Mixed precision with micro-batches. The scaler skips its first updates, which is healthy."""

import torch
from torch import nn

torch.manual_seed(0)
layers = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), 1)
words, head = nn.Embedding(20, 8), nn.Linear(8, 1)
optimizer = torch.optim.AdamW([*words.parameters(), *layers.parameters(), *head.parameters()], 1e-3)
scaler = torch.amp.GradScaler("cpu", init_scale=2.0**26)

step = 0
while step < 20:
    step += 1
    for part in range(2):
        ids, lengths = torch.randint(20, (4, 6)), torch.randint(1, 7, (4, 1))
        if (step, part) == (16, 1):
            lengths[2] = 0
        with torch.autocast("cpu", torch.float16):
            total = (layers(words(ids)) * (torch.arange(6) < lengths)[..., None]).sum(1)
            pooled = total / lengths  # the cause, in step 16
            loss = head(pooled).float().square().mean()
        scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
    optimizer.zero_grad()
    with torch.no_grad():  # this takes the layers' fast path
        seen = layers.eval()(words(ids), src_key_padding_mask=torch.arange(6) > lengths)
    layers.train()
    print(step, scaler.get_scale(), loss.item().hex(), seen.sum().item().hex())
