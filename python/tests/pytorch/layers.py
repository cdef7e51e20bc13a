"""For each case, compares the loss and the gradients of its graph, as gdbg computes them, with PyTorch's own.

Prints the cases that differ, and then how many were compared. Arguments choose some.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils import rnn
from torch.utils.checkpoint import checkpoint

import gdbg.pytorch
from gdbg.capture import write_capture
from gdbg.program import program_path
from gdbg.watch import Watch

CASES = {}


def case(name, shape, function, *modules, tolerance=2e-4):
    """`function` takes the modules and a weight of that shape."""
    CASES[name] = shape, function, modules, tolerance


def layers(name, shape, *modules):
    case(name, shape, lambda *arguments: nn.Sequential(*modules)(arguments[-1]), *modules)


def labels(count, *shape):
    return torch.randint(count, shape)


class Cube(torch.autograd.Function):
    @staticmethod
    def forward(context, x, scale):
        context.save_for_backward(x)
        return scale * x**3

    @staticmethod
    def backward(context, gradient):
        return 7 * gradient * context.saved_tensors[0], None  # not what autograd would find


def in_place(x):
    y = x * 2
    y[1:, ::2] = x[:-1, 1::2].exp()
    y.t()[2].mul_(3)
    y[y < -1] = 0.5
    first, second = y[:2], y[2:]
    second += first.detach()
    out = torch.zeros(4, 3, 6)
    for step in range(3):
        out[:, step] = y.roll(step, 1)
    return out.relu_()


def by_index(x):
    rows, columns = torch.tensor([[0], [2]]), torch.tensor([1, -1, 1])
    spread = torch.zeros(5, 4, 5).index_add(0, torch.tensor([4, 4, 0]), x)
    most = torch.zeros(2, 4, 5).scatter_reduce(0, labels(2, 3, 4, 5), x, "amax", include_self=False)
    picked = x[rows, :, columns], x[:, rows, columns], x[x > 0], x.gather(2, labels(5, 3, 2, 7)), x[:, [3, 0]]
    return *picked, spread, most, x.topk(2).values, x.sort(1, descending=True).values, x.masked_select(x < 0)


def branches(x):
    while x.abs().sum() > 1:
        x = x / 2 if x.flatten()[0].item() > 0 else x / 3
    return x


def hooked(x):
    y = x.tanh()
    y.register_hook(lambda gradient: gradient.clamp(-0.1, 0.1))
    return y


def penalty(critic, x):
    mixed = (torch.rand(4, 1) * x.detach()).requires_grad_()
    slope = torch.autograd.grad(critic(mixed).sum(), mixed, create_graph=True)[0]
    return (slope.norm(dim=1) - 1) ** 2 + critic(x)


def packed(lstm, x):
    sequences = rnn.pack_padded_sequence(x, [3, 5, 2], batch_first=True, enforce_sorted=False)
    return rnn.pad_packed_sequence(lstm(sequences)[0])[0]


def mixed(dtype):
    def forward(net, x):
        with torch.autocast("cpu", dtype):
            return net(x).log_softmax(1)

    net = nn.Sequential(
        nn.Conv1d(2, 3, 3), nn.BatchNorm1d(3), nn.Flatten(), nn.Linear(12, 8), nn.LayerNorm(8), nn.GELU()
    )
    case(f"autocast to {dtype}", (4, 2, 6), forward, net, tolerance=0.1 if dtype is torch.bfloat16 else 0.02)


def losses(x):
    classes, soft, signs = labels(5, 4), torch.rand(4, 5), labels(2, 4) * 2 - 1
    classes[1] = -100
    return (
        F.cross_entropy(x, classes, torch.rand(5), label_smoothing=0.1),
        F.cross_entropy(x, soft.softmax(1)),
        F.cross_entropy(x.view(2, 5, 2, 1), labels(5, 2, 2, 1)),
        F.binary_cross_entropy(x.sigmoid(), soft),
        F.binary_cross_entropy_with_logits(x, soft, pos_weight=torch.rand(5)),
        F.kl_div(x.log_softmax(1), soft, reduction="batchmean"),
        *(loss(x, soft) for loss in (F.mse_loss, F.l1_loss, F.smooth_l1_loss, F.huber_loss, F.poisson_nll_loss)),
        F.gaussian_nll_loss(x, soft, x.exp()),
        F.cosine_embedding_loss(x, soft, signs),
        F.triplet_margin_loss(x, soft, x.flip(0)),
        torch.distributions.Normal(x, x.exp()).rsample(),
        torch.distributions.Categorical(logits=x).entropy(),
    )


def maths(x):
    small, positive = x.tanh() * 0.9, x.abs() + 0.1
    return (
        *(f(small) for f in (torch.acos, torch.asin, torch.atanh, torch.log1p, torch.expm1, torch.erf, torch.tan)),
        *(f(positive) for f in (torch.sqrt, torch.rsqrt, torch.log, torch.log2, torch.reciprocal, torch.exp2)),
        *(f(x, positive) for f in (torch.maximum, torch.atan2, torch.remainder, torch.fmod, torch.xlogy, torch.hypot)),
        *(
            positive**x,
            2**x,
            1 - x,
            x.clamp(-0.5, 0.5),
            x.clamp(min=small),
            torch.where(x > 0, x, 0.1),
            x.detach() // 0.3,
        ),
        *(torch.lerp(x, small, 0.3), torch.addcdiv(x, x, positive, value=2), x.nan_to_num(), x.double().sin()),
    )


def reductions(x):
    return (
        *(x.sum((0, 2)), x.mean(), x.amax(1), x.max(2).values, x.min(), x.prod(1), x.logsumexp(0), x.cumsum(1)),
        *(x.var(1), x.std((0, 1), correction=0, keepdim=True), x.norm(dim=1), x.norm(3), F.normalize(x, 1)),
        *(torch.cdist(x[0], x[1]), F.cosine_similarity(x[0], x[1]), torch.einsum("abc,dbc->ad", x, x), x[0] @ x[1, 0]),
    )


def moves(x):
    return (
        *(x.permute(2, 0, 1).reshape(10, 6), x.repeat(2, 1, 2), x.repeat_interleave(2, 1), x.flip(0, 2), x.tril()),
        *(torch.stack(x.unbind(1), 2), torch.cat(x.chunk(2, 2)[::-1], -1), x[0, :, :4].diagonal(), x.unfold(2, 2, 2)),
        *(x[:, None].expand(3, 2, 4, 5), x[:, ::2, -3:], F.pad(x, (1, 2, 0, -1), value=3), F.pad(x, (2, 1), "reflect")),
    )


def resizing(x):
    return (
        *(F.interpolate(x, scale_factor=2), F.interpolate(x, (7, 3), mode="bilinear"), F.pixel_shuffle(x, 2)),
        *(F.adaptive_avg_pool2d(x, 1), F.adaptive_avg_pool2d(x, (2, 3)), F.adaptive_max_pool2d(x, 2), F.unfold(x, 2)),
        *(F.max_pool2d(x, 3, 2, 1), F.max_pool1d(x[0], 2), F.max_pool2d(x, 3, 2, ceil_mode=True)),
        *(F.avg_pool2d(x, 3), F.avg_pool2d(x, 3, 2, 1, ceil_mode=True, count_include_pad=False)),
    )


def attention(x):
    mask = torch.rand(5, 5) < 0.7
    mask[2] = False
    return F.scaled_dot_product_attention(x, x, x, is_causal=True), F.scaled_dot_product_attention(x, x, x, mask, 0.2)


def transformer(model, x):
    padding = torch.tensor([[False] * 5, [False] * 3 + [True] * 2])
    future = nn.Transformer.generate_square_subsequent_mask(4)
    return model(x, x[:, :4], tgt_mask=future, src_key_padding_mask=padding)


def define_cases():
    activations = (
        "ReLU ReLU6 LeakyReLU PReLU ELU SELU CELU GELU SiLU Mish Softplus Hardswish Hardsigmoid LogSigmoid GLU"
    )
    for_each = [getattr(nn, name)() for name in activations.split()] + [nn.GELU("tanh"), nn.Softmax(0)]
    case("activations", (4, 6), lambda *given: [module(given[-1]) for module in given[:-1]], *for_each)
    layers("dense", (3, 4, 5), nn.Linear(5, 6), nn.ReLU(inplace=True), nn.Dropout(0.4), nn.Linear(6, 2, bias=False))
    layers("convolutions", (2, 4, 11, 10), nn.Conv2d(4, 6, 3, 2, 1, groups=2), nn.Conv2d(6, 6, (2, 3), 1, 2, 2, 6))
    layers("strided 1-D and 3-D", (2, 2, 20), nn.Conv1d(2, 4, 4, 3), nn.Unflatten(2, (1, 2, 3)), nn.Conv3d(4, 2, 1, 2))
    layers("transposed", (2, 4, 3, 4), nn.ConvTranspose2d(4, 6, 3, 2, 1, 1, groups=2), nn.ConvTranspose2d(6, 1, 2))
    layers("batch norm", (3, 4, 2, 2), nn.BatchNorm2d(4), nn.Dropout2d(), nn.Tanh(), nn.BatchNorm2d(4).eval())
    layers("norms", (3, 4, 5), nn.GroupNorm(2, 4), nn.Tanh(), nn.InstanceNorm1d(4), nn.LayerNorm([4, 5]), nn.RMSNorm(5))
    parametrizations = nn.utils.parametrizations
    layers("weight norm", (3, 4), parametrizations.weight_norm(nn.Linear(4, 3)))
    layers("spectral norm", (3, 4), parametrizations.spectral_norm(nn.Linear(4, 3)))
    tables = nn.Embedding(6, 3, padding_idx=0), nn.Embedding(6, 3, sparse=True)
    case("embeddings", (3,), lambda a, b, x: (a(labels(6, 4, 5)) * x, b(labels(6, 7))), *tables)
    case("LSTM", (4, 2, 3), lambda lstm, x: lstm(x)[0], nn.LSTM(3, 4, 2, dropout=0.3, bidirectional=True))
    case("GRU", (2, 4, 3), lambda gru, x: gru(x), nn.GRU(3, 4, batch_first=True))
    case("packed", (3, 5, 2), packed, nn.LSTM(2, 3))
    case("transformer", (2, 5, 8), transformer, nn.Transformer(8, 2, 1, 1, 12, batch_first=True))
    case("penalty", (4, 3), penalty, nn.Sequential(nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 1)))
    case("custom function", (3,), lambda x: Cube.apply(x.sin(), 2))
    block = nn.Sequential(nn.Linear(3, 3), nn.Dropout(), nn.Tanh())
    case("checkpoint", (4, 3), lambda f, x: [checkpoint(f, x, use_reentrant=way) for way in (False, True)], block)
    case("sparse product", (4, 3), lambda x: torch.sparse.mm(torch.eye(4).flip(0).to_sparse(), x))
    for function, shape in {
        attention: (2, 2, 5, 4),
        branches: (3, 3),
        by_index: (3, 4, 5),
        hooked: (5,),
        in_place: (4, 6),
        losses: (4, 5),
        maths: (3, 4),
        moves: (3, 4, 5),
        reductions: (3, 4, 5),
        resizing: (2, 4, 6, 8),
    }.items():
        case(function.__name__, shape, function)
    mixed(torch.bfloat16)
    mixed(torch.float16)


def differences(watch, shape, function, modules, tolerance):
    model = nn.ModuleList(modules)
    model.x = nn.Parameter(torch.randn(shape))
    results = function(*modules, model.x)
    results = results if isinstance(results, tuple | list) else [results]
    loss = sum((result * torch.randn(result.shape)).sum() for result in results)
    loss.backward()
    capture = watch.records[-1].capture()
    yield from capture.model.notes
    with tempfile.TemporaryDirectory() as folder:
        write_capture(Path(folder), capture)
        command = [program_path(), "run", folder, "--batch", "--threads", "1", "--out", f"{folder}/out.npz"]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            yield done.stdout + done.stderr
            return
        got = dict(np.load(f"{folder}/out.npz"))
    wanted = {f"{name}.grad": weight.grad for name, weight in model.named_parameters() if weight.grad is not None}
    largest = max(gradient.to_dense().abs().max().item() for gradient in wanted.values())
    for name, tensor in {"loss": loss, **wanted}.items():
        array = tensor.detach().to_dense().numpy()
        limit = tolerance * max(np.abs(array).max(), 1 if name == "loss" else largest / 10)
        if name not in got or got[name].shape != array.shape:
            yield f"{name} is missing, or has another shape"
        elif not (gap := np.abs(got[name] - array).max()) <= limit:
            yield f"{name} is off by {gap}"


def main():
    torch.manual_seed(0)
    torch.set_num_threads(1)
    define_cases()
    watch = Watch("why")
    gdbg.pytorch.install(watch)
    chosen = sys.argv[1:] or CASES
    for name in chosen:
        try:
            for difference in differences(watch, *CASES[name]):
                print(f"{name}: {difference}")
        except Exception as error:
            print(f"{name}: {error!r}")
            if sys.argv[1:]:
                raise
    print(len(chosen))


if __name__ == "__main__":
    main()
