"""How gdbg grows with an ONNX model, and what a decoder of 4 GB costs. Needs onnx, onnxruntime and 6 GB of disk."""

import json
import sys
import tempfile
from pathlib import Path

import onnxruntime
from growth import measure_pair
from measure import Workload, argument_parser, best_cost, cost_of, report
from onnx_models import Builder, chain, decoder

LOAD = """
import sys, time, onnxruntime
start = time.perf_counter()
onnxruntime.InferenceSession(sys.argv[1], providers=["CPUExecutionProvider"])
print(time.perf_counter() - start)
"""


def measure_growth(gdbg: Path, scratch: Path, rounds: int) -> None:
    for size, times in (("small", 1), ("large", 10)):
        for pair in ("nodes", "weights"):
            folder, net = scratch / f"{pair}_{size}", Builder()
            folder.mkdir()
            output = chain(net, 20_000 * times) if pair == "nodes" else decoder(net, 8 * times, 512, 1000 * times)
            net.save(folder, output, 30 // times)
    for pair in ("nodes", "weights"):
        measure_pair(gdbg, scratch, pair, rounds)


def measure_decoder(gdbg: Path, folder: Path, rounds: int) -> None:
    with (folder / "weights").open("wb") as weights:
        net = Builder(weights)
        net.save(folder, decoder(net, 19, 2048, 32_000), 1)
        size = weights.tell() / 2**20
    workload = Workload.read(folder)
    words = [*workload.words(gdbg), "--batch"]
    ours = best_cost([*words, "-ex", "version"], rounds).seconds
    theirs = min(float(cost_of([sys.executable, "-c", LOAD, workload.graph]).output) for _ in range(rounds))
    what = f"opening {size:.0f} MB ({ours:.3f} s), over ONNX Runtime {onnxruntime.__version__} ({theirs:.2f} s)"
    report(what, ours / theirs, at_most=0.1)
    report("memory for a run, over the model's size", cost_of(words).megabytes / size, at_most=1.1)
    moves = [word for move in ("step -t 500", "reverse-step", "cont") for word in ("-ex", move)]
    report("the same for stepping through it, and back", cost_of([*words, *moves]).megabytes / size, at_most=1.1)
    why = [*workload.words(gdbg, "why"), "--json"]
    report("the same for `why`, with nothing to find", cost_of(why).megabytes / size, at_most=1.5)
    masked = cost_of([*why, "--feed", f"mask={['-inf'] * 64}".replace("'", "")], status=1)
    if "mask" not in json.loads(masked.output)["node"]:
        sys.exit(f"the answer is wrong: {masked.output}")
    report("the same with every position masked", masked.megabytes / size, at_most=1.5)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", choices=["growth", "decoder"])
    options = parser.parse_args()
    for name, measure in (("growth", measure_growth), ("decoder", measure_decoder)):
        if options.only in (None, name):
            with tempfile.TemporaryDirectory() as scratch:
                measure(options.gdbg, Path(scratch), options.rounds)


if __name__ == "__main__":
    main()
