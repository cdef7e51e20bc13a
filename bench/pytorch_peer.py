"""The benchmark's networks in eager PyTorch, with TF32 off, for `./dev gpu-test`.

For each line of input, which names a workload, it prints the seconds that a run takes. As in gdbg, the inputs stay on
the device and the outputs come back to the host.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

SECONDS_PER_TIMING = 0.2

Run = Callable[[], list[Tensor]]


def inference(net: nn.Module, *inputs: Tensor) -> Run:
    net.eval()
    return torch.inference_mode()(lambda: [net(*inputs)])


def training(net: nn.Module, images: Tensor) -> Run:
    labels, optimizer = torch.randint(10, [len(images)]), torch.optim.Adam(net.parameters(), 1e-5)

    def step() -> list[Tensor]:
        optimizer.zero_grad()
        loss = functional.cross_entropy(net(images), labels)
        loss.backward()
        optimizer.step()
        return [loss.detach()]

    return step


class Residual(nn.Module):
    def __init__(self, *layers: nn.Module, shortcut: nn.Module | None = None) -> None:
        super().__init__()
        self.layers, self.shortcut = nn.Sequential(*layers), shortcut or nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x) + self.shortcut(x)


def conv(folded: bool, inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> nn.Module:
    """The ONNX workloads have their batch normalisation folded in."""
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=folded)
    return layer if folded else nn.Sequential(layer, nn.BatchNorm2d(outputs))


def classifier(folded: bool, layers: list[nn.Module], width: int) -> Run:
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 1000), nn.Identity() if folded else nn.Softmax(1)]
    return inference(nn.Sequential(*layers, *head), torch.randn(1, 3, 224, 224))


def resnet50(folded: bool) -> Run:
    unit, channels = partial(conv, folded), 64
    layers = [unit(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    for stage, (width, blocks) in enumerate([(64, 3), (128, 4), (256, 6), (512, 3)]):
        for block in range(blocks):
            stride = 2 if stage and not block else 1
            first, second = (1, stride) if folded else (stride, 1)
            body = [unit(channels, width, 1, first), nn.ReLU(), unit(width, width, 3, second), nn.ReLU()]
            shortcut = None if block else unit(channels, 4 * width, 1, stride)
            channels = 4 * width
            layers += [Residual(*body, unit(width, channels, 1), shortcut=shortcut), nn.ReLU()]
    return classifier(folded, layers, channels)


def mobilenet_v2(folded: bool) -> Run:
    unit, channels = partial(conv, folded), 32
    layers = [unit(3, 32, 3, 2), nn.ReLU6()]
    plan = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]
    for expansion, width, blocks, stride in plan:
        for block in range(blocks):
            wide = expansion * channels
            body = [unit(channels, wide, 1), nn.ReLU6()] if expansion > 1 else []
            body += [unit(wide, wide, 3, 1 if block else stride, wide), nn.ReLU6(), unit(wide, width, 1)]
            layers += [Residual(*body)] if block else body
            channels = width
    return classifier(folded, [*layers, unit(channels, 1280, 1), nn.ReLU6()], 1280)


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.parts = nn.ModuleList(nn.Linear(width, width) for _ in range(3))
        self.out = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        queries, keys, values = (part(x).unflatten(1, (-1, 64)).transpose(0, 1) for part in self.parts)
        return self.out((torch.softmax(queries @ keys.mT / 8, -1) @ values).transpose(0, 1).flatten(1))


def feed_forward(width: int, approximate: str) -> nn.Module:
    return nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(approximate), nn.Linear(4 * width, width))


def transformer(width: int = 512) -> Run:
    layers: list[nn.Module] = [nn.Embedding(8000, width)]
    for _ in range(4):
        for part in (Attention(width), feed_forward(width, "none")):
            layers += [Residual(part), nn.LayerNorm(width)]
    return inference(nn.Sequential(*layers), torch.randint(8000, [128]))


def gpt2_step(width: int = 768, heads: int = 12, past: int = 127) -> Run:
    words, positions, last_norm = nn.Embedding(50257, width), nn.Embedding(1024, width), nn.LayerNorm(width)
    token, position = torch.tensor([7]), torch.tensor([past])
    layers = [
        (
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width)),
            torch.randn(2, heads, past, 64),
            nn.Linear(width, width),
            Residual(nn.LayerNorm(width), feed_forward(width, "tanh")),
        )
        for _ in range(12)
    ]

    def step() -> list[Tensor]:
        x, caches = words(token) + positions(position), []
        for parts, cache, out, rest in layers:
            query, key, value = parts(x).reshape(3, heads, 1, 64)
            keys, values = torch.cat([cache[0], key], 1), torch.cat([cache[1], value], 1)
            x = rest(x + out((torch.softmax(query @ keys.mT / 8, -1) @ values).reshape(1, width)))
            caches += [keys, values]
        return [functional.linear(last_norm(x), words.weight), *caches]

    return torch.inference_mode()(step)


def tagger(width: int = 256) -> Run:
    table, lstm, out = nn.Embedding(10_000, width), nn.LSTM(width, width, 2, bidirectional=True), nn.Linear(512, 50)
    tokens = torch.randint(10_000, [128, 4])
    return torch.inference_mode()(lambda: [out(lstm(table(tokens))[0])])


def mlp_training() -> Run:
    layers = [nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10)]
    return training(nn.Sequential(*layers), torch.randn(100, 784))


def cnn_training() -> Run:
    layers: list[nn.Module] = []
    for inputs, outputs in ((1, 32), (32, 64)):
        layers += [nn.Conv2d(inputs, outputs, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)]
    layers += [nn.Flatten(), nn.Linear(7 * 7 * 64, 256), nn.ReLU(), nn.Linear(256, 10)]
    return training(nn.Sequential(*layers), torch.randn(32, 1, 28, 28))


def lstm_loop(width: int = 64) -> Run:
    gates, steps, zeros = nn.Linear(2 * width, 4 * width), torch.randn(200, 4, width), torch.zeros(4, width)

    def loop() -> list[Tensor]:
        c, outputs = zeros, [zeros]
        for x in steps:
            i, j, f, o = gates(torch.cat([x, outputs[-1]], 1)).chunk(4, 1)
            c = c * torch.sigmoid(f + 1) + torch.sigmoid(i) * torch.tanh(j)
            outputs.append(torch.tanh(c) * torch.sigmoid(o))
        return [torch.stack(outputs[1:])]

    return torch.inference_mode()(loop)


def many_nodes() -> Run:
    x = torch.randn(16)

    def chain() -> list[Tensor]:
        older, newer = -x, x
        for _ in range(10_000):
            older, newer = newer, torch.tanh(older + newer)
        return [newer]

    return torch.inference_mode()(chain)


NETWORKS: dict[str, Callable[[], Run]] = {
    "resnet50": partial(resnet50, folded=False),
    "mobilenet_v2": partial(mobilenet_v2, folded=False),
    "transformer": transformer,
    "mlp_training": mlp_training,
    "cnn_training": cnn_training,
    "lstm_loop": lstm_loop,
    "many_nodes": many_nodes,
    "onnx_resnet50": partial(resnet50, folded=True),
    "onnx_mobilenet_v2": partial(mobilenet_v2, folded=True),
    "onnx_gpt2_step": gpt2_step,
    "onnx_lstm": tagger,
}


def seconds_per_run(run: Run) -> float:
    """The first run and the first timing only warm it up."""
    for seconds in (0, SECONDS_PER_TIMING, SECONDS_PER_TIMING):
        start, runs = time.perf_counter(), 0
        while runs == 0 or time.perf_counter() - start < seconds:
            for output in run():
                output.cpu()
            runs += 1
    return (time.perf_counter() - start) / runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda:0", type=torch.device)
    device = parser.parse_args().device
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    has_device = device.type == "cpu" or torch.cuda.is_available()
    print(json.dumps({"version": torch.__version__, "has_device": has_device}), flush=True)
    for name in map(str.strip, sys.stdin):
        with device:  # only while building, since it slows every call
            run = NETWORKS[name]() if name in NETWORKS else None
        print(json.dumps({"seconds": seconds_per_run(run) if run else None}), flush=True)


if __name__ == "__main__":
    main()
