#!/usr/bin/env python3
"""Rewrites the folders of tests/dumps/tensorflow with the installed TensorFlow."""

import importlib
import os
import shutil
import socket
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.framework.graph_debug_info_pb2 import GraphDebugInfo
from tensorflow.core.protobuf.debug_event_pb2 import DebugEvent
from tensorflow.python.debug.lib.debug_utils import add_debug_tensor_watch, watch_graph
from tensorflow.python.debug.wrappers.dumping_wrapper import DumpingDebugWrapperSession

tf1 = tf.compat.v1
ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / "tests/dumps/tensorflow"
V2_MODES = ["NO_TENSOR", "SHAPE", "CURT_HEALTH", "CONCISE_HEALTH", "FULL_HEALTH", "FULL_TENSOR"]


def as_written() -> Any:
    config = tf1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf1.OptimizerOptions.L0
    return config


def watching_all(root: str) -> Any:
    Path(root).mkdir(parents=True)
    options = tf1.RunOptions()
    watch_graph(options, tf1.get_default_graph(), debug_urls=f"file://{root}")
    return options


def write_training() -> None:
    """Three runs, in which the weights are 3, 2 and 1 with 4, 3 and 2, so that the last takes the log of 0."""
    with tf.Graph().as_default() as graph:
        x = tf1.placeholder(tf.float32, [2], name="x")
        weights = tf1.Variable([3.0, 4.0], name="weights", use_resource=False)
        logs = tf.math.log(tf.subtract(weights, x, name="gap"), name="loss/Log")
        with tf.control_dependencies([logs]):
            train = tf1.assign_sub(weights, x, name="train").op
        Path("training.pb").write_bytes(graph.as_graph_def().SerializeToString(deterministic=True))
        with tf1.Session(config=as_written()) as session:
            session.run(weights.initializer)
            dumping = DumpingDebugWrapperSession(session, "training")
            for _ in range(3):
                dumping.run([logs, train], {x: [1.0, 1.0]})


def write_loop() -> None:
    """1e10 is squared three times, and overflows in the second. Two tensors have only summaries."""
    tf1.disable_control_flow_v2()
    with tf.Graph().as_default():
        start = tf.constant(1e10, name="start")
        last = tf1.while_loop(
            lambda i, _: i < 3, lambda i, y: (i + 1, tf.square(y, name="square")), (0, start), name="loop"
        )[1]
        words = tf.constant(["ab", ""], name="words")
        ratio = tf.math.truediv([0.0, 1.0, 6.0], [0.0, 0.0, 2.0], name="ratio")
        negated = tf.negative(ratio, name="negated")
        Path("loop").mkdir()
        options = tf1.RunOptions()
        watches = dict.fromkeys(["start", "loop/square", "loop/Exit_1", "words"], "DebugIdentity")
        for node, op in (watches | {"ratio": "DebugNumericSummary", "negated": "DebugNanCount"}).items():
            add_debug_tensor_watch(options, node, debug_ops=op, debug_urls="file://loop")
        with tf1.Session(config=as_written()) as session:
            session.run([last, words, negated], options=options)
    tf1.enable_control_flow_v2()


def free_address() -> str:
    with socket.socket() as probe:
        probe.bind(("localhost", 0))
        return f"localhost:{probe.getsockname()[1]}"


def write_workers() -> None:
    """Task 1 takes the square root of what task 0 made negative, and sends it back. Each has a root of its own."""
    cluster = tf.train.ClusterSpec({"worker": [free_address(), free_address()]})
    servers = [tf.distribute.Server(cluster, "worker", task, config=as_written()) for task in range(2)]
    with tf.Graph().as_default():
        with tf.device("/job:worker/task:0"):
            negated = tf.negative(tf.constant([-4.0, 9.0], name="start"), name="negated")
        with tf.device("/job:worker/task:1"):
            root = tf.sqrt(negated, name="root")
        with tf.device("/job:worker/task:0"):
            result = tf.square(root, name="result")
        with tf1.Session(servers[0].target, config=as_written()) as session:
            session.run(result, options=watching_all("workers/0"))
    Path("workers/1").mkdir()
    for folder in Path("workers/0").glob("*task_1*"):
        folder.rename(Path("workers/1", folder.name))


def portable(path: str) -> str:
    """The path without what tells of this machine."""
    _, packages, inside = path.partition("site-packages/")
    if packages:
        return packages + inside
    return str(Path(path).relative_to(ROOT)) if Path(path).is_relative_to(ROOT) else Path(path).name


def read_events(folder: Path, suffix: str) -> list[Any]:
    (path,) = folder.glob(f"*.{suffix}")
    events = [DebugEvent.FromString(record) for record in tf1.io.tf_record_iterator(str(path))]
    path.unlink()
    return events


def trim_v2_dump(folder: Path) -> None:
    """Keeps of each stack only the program's frames and the innermost, and only the program's text."""
    suffixes = ["metadata", "source_files", "stack_frames", "graphs", "execution", "graph_execution_traces"]
    events = {suffix: read_events(folder, suffix) for suffix in suffixes}
    files = [event.source_file for event in events["source_files"]]
    frames = {event.stack_frame_with_id.id: event.stack_frame_with_id.file_line_col for event in events["stack_frames"]}
    own = {key for key, frame in frames.items() if files[frame.file_index].file_path.endswith("/program.py")}
    kept = set()
    for event in events["graphs"] + events["execution"]:
        if event.WhichOneof("what") in ("graph_op_creation", "execution"):
            location = getattr(event, event.WhichOneof("what")).code_location
            ids = location.stack_frame_ids
            ids[:] = [key for key in ids[:-1] if key in own] + ids[-1:]
            location.host_name = "host"
            kept.update(ids)
    events["stack_frames"] = [event for event in events["stack_frames"] if event.stack_frame_with_id.id in kept]
    last_file = max(frames[key].file_index for key in kept)
    events["source_files"] = events["source_files"][: last_file + 1]
    for file in files:
        file.host_name, file.file_path = "host", portable(file.file_path)
        if not file.file_path.endswith("/program.py"):
            file.ClearField("lines")
    for suffix, records in events.items():
        with tf.io.TFRecordWriter(str(folder / f"tfdbg_events.1.host.{suffix}")) as writer:
            for event in records:
                writer.write(event.SerializeToString())


def write_v2_dump(name: str, mode: str, work: Callable[[], None]) -> None:
    folder = Path("v2", name)
    writer = tf.debugging.experimental.enable_dump_debug_info(str(folder), mode, circular_buffer_size=-1)
    work()
    writer.FlushNonExecutionFiles()
    writer.FlushExecutionFiles()
    tf.debugging.experimental.disable_dump_debug_info()
    trim_v2_dump(folder)


def write_v2_dumps(program: Any) -> None:
    for mode in V2_MODES:
        write_v2_dump(mode.lower(), mode, importlib.reload(program).train)
    write_v2_dump("pipeline", "FULL_TENSOR", program.read)


def write_models_with_stacks(program: Any) -> None:
    module = tf.Module()
    module.step = importlib.reload(program).step
    tf.saved_model.save(module, "saved_model", module.step, tf.saved_model.SaveOptions(save_debug_info=True))
    Path("saved_model/fingerprint.pb").unlink()
    Path("saved_model/assets").rmdir()
    with tf.Graph().as_default():
        program.step.python_function(tf.constant([1.0, 2.0, 3.0], name="x"))
        Path("meta").mkdir()
        tf1.train.export_meta_graph("meta/model.meta", save_debug_info=True)
    for path in (Path("saved_model/debug/saved_model_debug_info.pb"), Path("meta/model.debug")):
        info = GraphDebugInfo.FromString(path.read_bytes())
        info.files[:] = [portable(file) for file in info.files]
        path.write_bytes(info.SerializeToString(deterministic=True))


def main() -> None:
    for path in TARGET.iterdir():
        if path.is_dir():
            shutil.rmtree(path)
    os.chdir(TARGET)  # so that no file records where it was written
    sys.path.insert(0, str(TARGET))
    sys.dont_write_bytecode = True
    program = importlib.import_module("program")
    write_training()
    write_loop()
    write_workers()
    write_models_with_stacks(program)
    write_v2_dumps(program)


if __name__ == "__main__":
    main()
