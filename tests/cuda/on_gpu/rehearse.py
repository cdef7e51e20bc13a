"""Packs the GPU's test with a few small cases, and runs it on the stand-in: rehearse.py BUILD CONFORMANCE.

It must pass, and must tell a missed deadline, a crash, a failed case and a plug-in that cannot load for what they are.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from stage import ROOT

CASES = ["ops/nn/Conv2D/00", "onnx/node/Gemm/gemm_alpha"]
WEIGHTS = np.linspace(-1, 1, 1024, dtype="<f4").tobytes()


def field(number: int, content: bytes) -> bytes:
    assert len(content) < 1 << 14
    return bytes([number << 3 | 2, len(content) & 0x7F | 0x80, len(content) >> 7]) + content


def node(name: bytes, op: bytes, inputs: list[bytes], attributes: dict[bytes, bytes]) -> bytes:
    parts = [field(1, name), field(2, op), *(field(3, each) for each in inputs)]
    return field(1, b"".join(parts + [field(5, field(1, key) + field(2, value)) for key, value in attributes.items()]))


def write_workload(folder: Path) -> None:
    """y = x * w, where x and w are large enough to be made up on arrival."""
    float32, shape = b"\x30\x01", field(2, b"\x08\x80\x08")
    tensor = b"\x08\x01" + field(2, shape) + field(4, WEIGHTS)
    graph = node(b"x", b"Placeholder", [], {b"dtype": float32})
    graph += node(b"w", b"Const", [], {b"dtype": float32, b"value": field(8, tensor)})
    graph += node(b"y", b"Mul", [b"x", b"w"], {b"T": float32})
    folder.mkdir(parents=True)
    (folder / "graph.pb").write_bytes(graph)
    np.savez(folder / "feeds.npz", x=np.ones(1024, np.float32))
    (folder / "workload.json").write_text(json.dumps({"init": [], "fetches": ["y"], "targets": [], "runs": 1}))


def expect(words: Sequence[object], environment: dict[str, str], status: int, *lines: str) -> None:
    environment = {"PATH": os.environ["PATH"]} | environment
    done = subprocess.run(list(map(str, words)), env=environment, cwd=ROOT, capture_output=True, text=True, check=False)
    if done.returncode != status or not all(line in done.stdout for line in lines):
        sys.exit(f"expected status {status} and {lines}, and got {done.returncode}:\n{done.stdout}{done.stderr}")


def main(build: Path, conformance: Path, scratch: Path) -> None:
    for case in CASES:
        shutil.copytree(conformance / case, scratch / "cases" / case, copy_function=shutil.copyfile)
    shutil.copyfile(conformance / "run", scratch / "cases/run")
    write_workload(scratch / "workloads/product")
    folders = {"BUILD": build, "CONFORMANCE": scratch / "cases", "WORKLOADS": scratch / "workloads"}
    settings = folders | {"GDBG_CUDA_PLUGIN": build / "tests/cuda/stand-in.so", "UNCOMPRESSED": 1}
    pack = [ROOT / "tests/cuda/on_gpu/pack.sh", scratch / "pack"]
    expect(pack, {name: str(value) for name, value in settings.items()}, 0)

    run = [scratch / "pack/run", "--patience", 10, "--peer-device", "none"]
    expect([*run, "kernels", "conformance", "comparison", "benchmark"], {}, 0, "1 of 1 timed", "All passed.")
    expect([*run, "kernels"], {"GDBG_CUDA_PLUGIN": __file__}, 1, "cannot be loaded", "kernels      NOT RUN")
    expect(
        [*run, "debugger=0", "eviction", "conformance"],
        {"STAND_IN_ABORT": "5", "STAND_IN_MISHAP": "1"},
        1,
        "debugger     MISSED ITS DEADLINE",
        "CRASHED memory_test: killed by SIGABRT",
        "load         CRASHED",
        "conformance  FAILED",
    )
    print("The packed test of the GPU works on the stand-in.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), Path(folder))
