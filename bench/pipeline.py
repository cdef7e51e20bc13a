"""Times a tf.data pipeline beside TensorFlow's, and going back in a long `for x in dataset` loop."""

import os
import resource
import tempfile
import time
from pathlib import Path

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import numpy as np
import tensorflow as tf
from measure import argument_parser, cost_of, report

v1 = tf.compat.v1

PICTURES, SIDE, BATCH, RUNS = 1000, 256, 32, 200
STEPS = 100_000


def write_records(path: Path) -> None:
    """Smooth pictures with some noise, which JPEG packs about as well as photographs."""
    generator = np.random.default_rng(0)
    with tf.io.TFRecordWriter(str(path)) as writer:
        for label in range(PICTURES):
            coarse = tf.image.resize(generator.uniform(0, 255, (16, 16, 3)), (SIDE, SIDE))
            pixels = tf.saturate_cast(coarse + generator.normal(0, 8, (SIDE, SIDE, 3)), tf.uint8)
            example = tf.train.Example()
            example.features.feature["jpeg"].bytes_list.value.append(tf.io.encode_jpeg(pixels, quality=85).numpy())
            example.features.feature["label"].int64_list.value.append(label)
            writer.write(example.SerializeToString())


def decode(record: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    kinds = {"jpeg": tf.io.FixedLenFeature([], tf.string), "label": tf.io.FixedLenFeature([], tf.int64)}
    features = tf.io.parse_single_example(record, kinds)
    return tf.image.resize(tf.io.decode_jpeg(features["jpeg"], channels=3), (128, 128)) / 255, features["label"]


def pipeline_graph(records: Path, parallel: bool) -> tf.Graph:
    with tf.Graph().as_default() as graph:
        dataset = tf.data.TFRecordDataset(str(records)).shuffle(500, seed=1).repeat()
        dataset = dataset.map(decode, tf.data.AUTOTUNE if parallel else None).batch(BATCH).prefetch(1)
        pictures, labels = v1.data.make_one_shot_iterator(dataset).get_next()
        tf.identity(pictures[:, 0, 0, 0] + tf.cast(labels, tf.float32), name="out")
    return graph


def command_seconds(words: list[object], commands: list[str]) -> list[float]:
    with tempfile.NamedTemporaryFile("r") as log:
        cost_of([*words, "--batch", "--log-usage", log.name, *[word for c in commands for word in ("-ex", c)]])
        return [float(line.split("\t")[1]) for line in log]


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_pipeline(gdbg: Path, folder: Path, parallel: bool, rounds: int) -> None:
    graph, model, out = pipeline_graph(folder / "records", parallel), folder / "pipeline.pb", folder / "out.npz"
    model.write_bytes(graph.as_graph_def().SerializeToString())
    words: list[object] = [gdbg, "run", model, "--fetch", "out"]
    theirs, ours = [], []
    for _ in range(rounds):
        with v1.Session(graph=graph) as session:
            session.run("out:0")
            start, cpu = time.perf_counter(), time.process_time()
            expected = [session.run("out:0") for _ in range(RUNS)][-1]
            theirs.append((time.perf_counter() - start, time.process_time() - cpu))
        cpu = children_cpu_seconds()
        seconds = command_seconds([*words, "--out", out], ["run -n", f"run -n -t {RUNS}"])[1]
        ours.append((seconds, children_cpu_seconds() - cpu))
        np.testing.assert_allclose(np.load(out)["out:0"], expected, atol=1e-3)
    (their_wall, their_cpu), (our_wall, our_cpu) = np.min(theirs, axis=0), np.min(ours, axis=0)
    name = f"{'parallel' if parallel else 'plain'} map, {RUNS * BATCH / our_wall:.0f} pictures a second"
    report(f"{name}: speed over TensorFlow's", their_wall / our_wall, at_least=0.8)
    report(f"{name}: the same by CPU time", their_cpu / our_cpu)


def save_loop(folder: Path) -> None:
    module = tf.Module()
    module.weights = tf.Variable(tf.zeros([64, 64]))
    rows = np.random.default_rng(0).normal(size=(2048, 64)).astype(np.float32)

    @tf.function(input_signature=[])
    def train() -> tf.Tensor:
        loss = tf.constant(0.0)
        for batch in tf.data.Dataset.from_tensor_slices(rows).shuffle(1000, seed=1).repeat().batch(8).take(STEPS):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(tf.square(tf.tanh(batch @ module.weights) - batch), name="loss")
            module.weights.assign_sub(0.01 * tape.gradient(loss, module.weights))
        return loss

    tf.saved_model.save(module, str(folder), signatures=train)


def time_going_back(gdbg: Path, folder: Path, rounds: int) -> None:
    save_loop(folder / "loop")
    places = [STEPS * share // 100 for share in (97, 3, 51, 26, 78)]
    moves = [f"goto --iteration {place} --node loss" for place in places]
    commands = ["run -n", *moves, "reverse-step"]
    loop, *gotos, step = np.min([command_seconds([gdbg, "run", folder / "loop"], commands) for _ in range(rounds)], 0)
    report(f"the slowest goto, over the {loop:.1f} s of a loop of {STEPS:,} steps", max(gotos) / loop, at_most=0.05)
    report("a reverse-step, over the same", step / loop, at_most=0.05)


def main() -> None:
    options = argument_parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_records(folder / "records")
        for parallel in (False, True):
            time_pipeline(options.gdbg, folder, parallel, options.rounds)
        time_going_back(options.gdbg, folder, options.rounds)


if __name__ == "__main__":
    main()
