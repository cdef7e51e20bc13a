"""Takes the large float32 arrays out of workloads, so that they can travel, and makes up others like them on arrival.

weights.py TO FOLDER... writes the workloads that are in the folders to TO.
"""

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

LEAST_BYTES = 1024
DOWNLOADED = {"onnx_minilm"}  # published models stay behind
RECIPE = "made_up.json"

# The fields that lead from a model to its tensors, and then those of a tensor's type and bytes.
WAYS = {".pb": ([1, 5, 2, 8], 1, 4), ".onnx": ([7, 5], 2, 9)}
FLOAT32 = 1  # in both formats


def varint(data: bytes, at: int) -> tuple[int, int]:
    """Its value, and where it ends."""
    value = shift = 0
    while data[at] & 0x80:
        value, shift, at = value | (data[at] & 0x7F) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def fields(data: bytes, message: range) -> Iterator[tuple[int, int | range]]:
    """Of a protocol buffer: each one's number, and its value or where its bytes are."""
    at = message.start
    while at < message.stop:
        key, at = varint(data, at)
        value, at = varint(data, at) if key & 7 in (0, 2) else (0, at + {1: 8, 5: 4}[key & 7])
        yield key >> 3, range(at, at + value) if key & 7 == 2 else value
        at += value if key & 7 == 2 else 0


def large_arrays(data: bytes, suffix: str) -> Iterator[range]:
    way, type_field, bytes_field = WAYS[suffix]
    messages = [range(len(data))]
    for step in way:
        inner = (part for message in messages for number, part in fields(data, message) if number == step)
        messages = [part for part in inner if isinstance(part, range) and len(part) >= LEAST_BYTES]
    for tensor in (dict(fields(data, message)) for message in messages):
        if tensor.get(type_field) == FLOAT32 and isinstance(content := tensor.get(bytes_field), range):
            yield content


def likeness(array: np.ndarray) -> dict:
    sample = array.ravel()[: 1 << 16]
    return {"shape": array.shape, "mean": float(sample.mean()), "deviation": float(sample.std())}


def make_up(rng: np.random.Generator, like: dict) -> np.ndarray:
    return rng.standard_normal(like["shape"], np.float32) * np.float32(like["deviation"]) + np.float32(like["mean"])


def take_out(source: Path, target: Path) -> None:
    target.mkdir(parents=True)
    shutil.copyfile(source / "workload.json", target / "workload.json")
    graph = next(source.glob("graph.*"))
    data, weights, at = graph.read_bytes(), [], 0
    with (target / graph.name).open("wb") as rest:
        for place in large_arrays(data, graph.suffix):
            rest.write(data[at : place.start])
            weights.append({"at": rest.tell(), **likeness(np.frombuffer(data, "<f4", len(place) // 4, place.start))})
            at = place.stop
        rest.write(data[at:])
    kept = dict(np.load(source / "feeds.npz"))
    large = [name for name, array in kept.items() if array.dtype == np.float32 and array.nbytes >= LEAST_BYTES]
    feeds = {name: likeness(kept.pop(name)) for name in large}
    np.savez(target / "feeds.npz", **kept)
    (target / RECIPE).write_text(json.dumps({"weights": weights, "feeds": feeds}))


def put_back(folder: Path) -> None:
    """Does nothing to a workload that is whole."""
    if not (folder / RECIPE).exists():
        return
    recipe, rng = json.loads((folder / RECIPE).read_text()), np.random.default_rng(0)
    graph = next(folder.glob("graph.*"))
    rest, at = graph.read_bytes(), 0
    with graph.open("wb") as whole:
        for like in recipe["weights"]:
            whole.write(rest[at : like["at"]])
            whole.write(make_up(rng, like).data)
            at = like["at"]
        whole.write(rest[at:])
    made: dict = {name: make_up(rng, like) for name, like in recipe["feeds"].items()}
    np.savez(folder / "feeds.npz", **dict(np.load(folder / "feeds.npz")), **made)
    (folder / RECIPE).unlink()


def workloads_in(folders: list[Path]) -> list[Path]:
    return [path.parent for folder in folders for path in sorted(folder.glob("*/workload.json"))]


if __name__ == "__main__":
    for workload in workloads_in([Path(folder) for folder in sys.argv[2:]]):
        if workload.name not in DOWNLOADED:
            take_out(workload, Path(sys.argv[1], workload.name))
