#!/usr/bin/env python3
"""Rewrites tests/formats/fixtures with the installed TensorFlow."""

import os
import shutil
from pathlib import Path

import numpy as np
import tensorflow as tf

tf1 = tf.compat.v1
TARGET = Path(__file__).resolve().parent.parent / "tests/formats/fixtures"


def write_training_folder() -> None:
    """A TensorFlow 1 run: a MetaGraph, and the same variables in both kinds of checkpoint."""
    with tf.Graph().as_default():
        with tf.device("/cpu:0"):
            weights = tf1.Variable([[1.0, 2.0], [3.0, 4.0]], name="weights", use_resource=False)
            words = tf1.Variable(["ab", "", "xyz"], name="words", use_resource=True)
        with tf.device("/cpu:1"):
            parts = tf1.get_variable(
                "parts",
                shape=[2, 200],
                dtype=tf.int32,
                initializer=lambda shape, dtype, partition_info: (
                    tf.reshape(tf.range(200), shape) + 10 * partition_info.var_offset[1]
                ),
                partitioner=tf1.fixed_size_partitioner(2, axis=1),
                use_resource=False,
            )
        tf1.Variable(5, name="epoch", collections=[tf1.GraphKeys.LOCAL_VARIABLES], use_resource=False)
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "b"], [10, 20]), -1)
        tf.identity(table.lookup(tf.constant(["b", "c"])), name="found")
        tf.identity(words, name="all_words")
        tf.identity(tf.convert_to_tensor(parts)[:, 99:101], name="seam")
        queue = tf1.FIFOQueue(4, tf.int32, name="queue")
        tf1.train.add_queue_runner(tf1.train.QueueRunner(queue, [queue.enqueue(1, name="fill")] * 2))

        keys = {"renamed": weights, "words": words, "parts": list(parts)}
        saver = tf1.train.Saver(keys, sharded=True, save_relative_paths=True)
        meta_graph = saver.export_meta_graph(strip_default_attrs=True)
        meta_graph.meta_info_def.ClearField("stripped_op_list")
        older_saver = tf1.train.Saver(keys, write_version=tf1.train.SaverDef.V1)
        with tf1.Session(config=tf1.ConfigProto(device_count={"CPU": 2})) as session:
            session.run(tf1.global_variables_initializer())
            saver.save(session, "training/model.ckpt", global_step=7, write_meta_graph=False)
            older_saver.save(session, "./older.ckpt", write_meta_graph=False, write_state=False)
        Path("training/model.ckpt-7.meta").write_bytes(meta_graph.SerializeToString(deterministic=True))


def write_log() -> None:
    with tf.Graph().as_default():
        tf.negative(tf.constant([1.0, 2.0]), name="y")
        events = [
            tf1.Event(file_version="brain.Event:2"),
            tf1.Event(graph_def=tf1.get_default_graph().as_graph_def().SerializeToString(deterministic=True)),
            tf1.Event(step=1, summary=tf1.Summary(value=[tf1.Summary.Value(tag="loss", simple_value=0.5)])),
        ]
    Path("logs/train").mkdir(parents=True)
    with tf.io.TFRecordWriter("logs/train/events.out.tfevents.1.host") as writer:
        for event in events:
            writer.write(event.SerializeToString())


class Scaler(tf.Module):
    def __init__(self) -> None:
        self.scale = tf.Variable([2.0, 3.0])
        self.calls = tf.Variable(np.int64(0))

    @tf.function(input_signature=[tf.TensorSpec([2], tf.float32, name="x")])
    def apply(self, x: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"y": x * self.scale}

    @tf.function(input_signature=[])
    def count(self) -> dict[str, tf.Tensor]:
        return {"calls": self.calls.assign_add(1)}


def write_saved_model() -> None:
    module = Scaler()
    tf.saved_model.save(module, "saved_model", {"serving_default": module.apply, "count": module.count})
    Path("saved_model/fingerprint.pb").unlink()
    Path("saved_model/assets").rmdir()


def main() -> None:
    shutil.rmtree(TARGET, ignore_errors=True)
    (TARGET / "training").mkdir(parents=True)
    os.chdir(TARGET)  # so that no file records where it was written
    write_training_folder()
    write_log()
    write_saved_model()


if __name__ == "__main__":
    main()
