"""Writes a folder for each workload, with graph.pb, feeds.npz and workload.json. Needs TensorFlow."""

import argparse
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, cast

import models
import numpy as np
import tensorflow as tf

# Each with the number of runs that one timing covers.
Workloads = dict[str, tuple[Callable[[], models.Feeds], int]]

COMPARED: Workloads = {
    "resnet50": (models.resnet50, 20),
    "mobilenet_v2": (models.mobilenet_v2, 60),
    "transformer": (models.transformer, 30),
    "mlp_training": (models.mlp_training, 300),
    "cnn_training": (models.cnn_training, 30),
    "lstm_loop": (models.lstm_loop, 100),
    "many_nodes": (models.many_nodes, 100),
}
GROWN: Workloads = {
    "nodes_small": (partial(models.many_nodes, 20_000), 200),
    "nodes_large": (partial(models.many_nodes, 200_000), 20),
    "passes_small": (partial(models.lstm_loop, 200), 200),
    "passes_large": (partial(models.lstm_loop, 2000), 20),
    "weights_small": (partial(models.many_weights, 100), 50),
    "weights_large": (partial(models.many_weights, 1000), 5),
}


def write(folder: Path, build: Callable[[], models.Feeds], runs: int) -> None:
    with tf.Graph().as_default() as graph:
        feeds = build()
    trains = "labels:0" in feeds
    workload = {"init": ["init"] * trains, "fetches": ["output:0"], "targets": ["train"] * trains, "runs": runs}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    np.savez(folder / "feeds.npz", **cast(dict[str, Any], feeds))
    (folder / "workload.json").write_text(json.dumps(workload) + "\n")
    print(f"{folder.name}: {len(graph.get_operations())} nodes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--growth", action="store_true", help="write the pairs that growth.py compares, 1.1 GB in all")
    options = parser.parse_args()
    for name, (build, runs) in (GROWN if options.growth else COMPARED).items():
        write(options.folder / name, build, runs)


if __name__ == "__main__":
    main()
