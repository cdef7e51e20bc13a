#!/usr/bin/env python3
"""Trains Keras 3 models of many architectures under `gdbg check`, healthy and with faults, and judges what it finds.

A healthy model must get no finding, and a faulty one its fault among the first two. The models are kept in FOLDER, and
only those that are missing are built, so that trying other thresholds is quick.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers, losses, optimizers

ROWS, BATCH, CLASSES = 256, 32, 4
random = np.random.RandomState(0)
LABELS = random.randint(CLASSES, size=ROWS).astype(np.int32)
VECTORS = (random.randn(CLASSES, 20)[LABELS] * 0.7 + random.randn(ROWS, 20)).astype(np.float32)
PICTURES = np.clip(random.rand(CLASSES, 8, 8, 3)[LABELS] + random.randn(ROWS, 8, 8, 3) * 0.3, 0, 1).astype(np.float32)
SERIES = (random.randn(CLASSES, 1, 4)[LABELS] * 0.5 + random.randn(ROWS, 30, 4)).astype(np.float32)
WORDS = 1 + (LABELS[:, None] * 10 + random.randint(20, size=(ROWS, 12))) % 49
TOKENS = (WORDS * (np.arange(12) < random.randint(4, 13, size=(ROWS, 1)))).astype(np.int32)
AMOUNTS = np.tanh(VECTORS[:, :3].sum(1, keepdims=True)).astype(np.float32)
ANSWERS = (LABELS[:, None] % 2).astype(np.float32)
TABLE = VECTORS * np.array([1] * 18 + [300, 20000], np.float32)

Loss = Callable[[Any, Any], Any]
FROM_LOGITS = losses.SparseCategoricalCrossentropy(from_logits=True)


@dataclass
class Case:
    """A model is made of `stack`, whose items are layers or functions of a tensor."""

    stack: Callable[[], list[Any]]
    x: Any = field(default_factory=lambda: VECTORS)
    y: Any = field(default_factory=lambda: LABELS)
    loss: Loss | None = FROM_LOGITS  # None for inference
    optimizer: Callable[[], Any] = lambda: optimizers.Adam(3e-3)
    fault: str | None = None
    policy: str = "float32"


def dense(count: int, activation: Any = "relu", units: int = 32, **options: Any) -> list[Any]:
    return [layers.Dense(units, activation, **options) for _ in range(count)]


def head(units: int = CLASSES, activation: Any = None, **options: Any) -> list[Any]:
    return [layers.Dense(units, activation, dtype="float32", **options)]


def normal(spread: float) -> dict[str, Any]:
    return {"kernel_initializer": keras.initializers.RandomNormal(stddev=spread)}


def op(function: Callable[[Any], Any]) -> Any:
    return layers.Lambda(function, output_shape=lambda shape: shape)


def convolutions(normalised: bool = True, **options: Any) -> list[Any]:
    stack = []
    for filters in (8, 16):
        stack += [layers.Conv2D(filters, 3, padding="same", **options)]
        stack += [layers.BatchNormalization()] * normalised + [layers.ReLU(), layers.MaxPool2D()]
    return [*stack, layers.Flatten()]


def residual_block(x: Any) -> Any:
    y = layers.ReLU()(layers.BatchNormalization()(layers.Conv2D(8, 3, padding="same")(x)))
    y = layers.BatchNormalization(gamma_initializer="zeros")(layers.Conv2D(8, 3, padding="same")(y))
    return layers.ReLU()(x + y)


def transformer_block(x: Any) -> Any:
    y = layers.LayerNormalization()(x)
    x = layers.Add()([x, layers.MultiHeadAttention(2, 8, dropout=0.1)(y, y, use_causal_mask=True)])
    return layers.Add()([x, layers.Dense(16)(layers.Dense(32, "gelu")(layers.LayerNormalization()(x)))])


def transformer(**options: Any) -> list[Any]:
    embedding = layers.Embedding(50, 16, mask_zero=True, **options)
    return [embedding, transformer_block, transformer_block, layers.GlobalAveragePooling1D(), *head()]


class Sampling(layers.Layer):
    def call(self, x: Any) -> Any:
        mean, log_variance = tf.split(x, 2, 1)
        self.add_loss(0.01 * tf.reduce_mean(tf.exp(log_variance) + mean**2 - log_variance))
        return mean + tf.exp(log_variance / 2) * tf.random.normal(tf.shape(mean))


def straight_through(x: Any) -> Any:
    return x + tf.stop_gradient(tf.sign(x) - x)


def own_gradient(x: Any) -> Any:
    return tf.custom_gradient(lambda value: (tf.round(value), lambda gradient: gradient))(x)


def squared(y: Any, predicted: Any) -> Any:
    return tf.reduce_mean(tf.square(predicted - y))


def hinge(y: Any, score: Any) -> Any:
    return tf.reduce_mean(tf.nn.relu(1 - (2 * y - 1) * score))


def by_hand(y: Any, probabilities: Any) -> Any:
    return -tf.reduce_mean(y * tf.math.log(probabilities + 1e-7) + (1 - y) * tf.math.log(1 - probabilities + 1e-7))


def contrastive(y: Any, codes: Any) -> Any:
    squares = tf.reduce_sum(codes**2, 1)
    distances = squares[:, None] + squares - 2 * tf.matmul(codes, codes, transpose_b=True)
    return tf.reduce_mean(tf.where(y[:, None] == y, distances, tf.nn.relu(1 - distances)))


def with_logits(y: Any, logits: Any) -> Any:
    return tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(y, logits))


def sgd(rate: float, **options: Any) -> Callable[[], Any]:
    return lambda: optimizers.SGD(rate, **options)


def adam(rate: float) -> Callable[[], Any]:
    return lambda: optimizers.Adam(rate)


def simple_rnn(activation: str, gain: float) -> list[Any]:
    return [layers.SimpleRNN(32, activation, recurrent_initializer=keras.initializers.Orthogonal(gain)), *head()]


BELOW_ZERO = {"bias_initializer": keras.initializers.Constant(-5)}
HEALTHY = {
    "perceptron": Case(lambda: [*dense(2), layers.Dropout(0.3), *head()]),
    "deep_narrow": Case(lambda: dense(10, units=12) + head(), optimizer=adam(1e-2)),
    "sigmoids": Case(lambda: dense(3, "sigmoid") + head(), optimizer=sgd(0.1)),
    "confident": Case(
        lambda: dense(2, "tanh") + head(4, "softmax"), loss=losses.SparseCategoricalCrossentropy(), optimizer=adam(0.05)
    ),
    "batch_norm": Case(lambda: convolutions() + head(), PICTURES, optimizer=sgd(0.05, momentum=0.9, nesterov=True)),
    "rescaled": Case(
        lambda: [layers.Rescaling(1 / 255), *convolutions(False), *head()], PICTURES * 255, optimizer=optimizers.RMSprop
    ),
    "normalised_pixels": Case(lambda: convolutions() + head(), PICTURES * 255, optimizer=optimizers.Nadam),
    "resnet": Case(
        lambda: [layers.Conv2D(8, 3), *[residual_block] * 3, layers.GlobalAveragePooling2D(), *head()],
        PICTURES,
        optimizer=lambda: optimizers.AdamW(1e-2, global_clipnorm=1),
    ),
    "lstm": Case(
        lambda: [layers.LSTM(16, return_sequences=True), layers.LSTM(8), *head()], SERIES, optimizer=adam(0.02)
    ),
    "masked_gru": Case(
        lambda: [layers.Embedding(50, 8, mask_zero=True), layers.Bidirectional(layers.GRU(8)), *head()],
        TOKENS,
        optimizer=lambda: optimizers.Adagrad(0.3),
    ),
    "simple_rnn": Case(lambda: simple_rnn("tanh", 1), SERIES),
    "transformer": Case(transformer, TOKENS),
    "embeddings": Case(
        lambda: [layers.Embedding(50, 8), layers.GlobalAveragePooling1D(), *head()],
        TOKENS,
        optimizer=lambda: optimizers.Lion(3e-3),
    ),
    "autoencoder": Case(
        lambda: [layers.Flatten(), *dense(1), *dense(1, units=4), *head(192, "sigmoid")],
        PICTURES,
        PICTURES.reshape(ROWS, -1).round(),
        by_hand,
        adam(1e-2),
    ),
    "variational": Case(
        lambda: [*dense(1), layers.Dense(8), Sampling(), *dense(1), *head(20)],
        y=VECTORS,
        loss=squared,
        optimizer=optimizers.Adamax,
    ),
    "frozen_base": Case(lambda: [*convolutions(False, trainable=False), op(tf.stop_gradient), *head()], PICTURES),
    "mixed_precision": Case(
        lambda: convolutions() + head(),
        PICTURES,
        optimizer=lambda: optimizers.LossScaleOptimizer(optimizers.Adam(), 2.0**20),
        policy="mixed_float16",
    ),
    "straight_through": Case(lambda: [*dense(1, "tanh"), op(straight_through), *dense(1), op(own_gradient), *head()]),
    "hinge": Case(lambda: dense(2, "swish") + head(1), y=ANSWERS, loss=hinge, optimizer=adam(0.03)),
    "contrastive": Case(lambda: dense(1) + head(8), loss=contrastive),
    "zero_head": Case(
        lambda: dense(2) + head(1, kernel_initializer="zeros"),
        y=AMOUNTS * 100,
        loss=squared,
        optimizer=optimizers.Adafactor,
    ),
    "untrained": Case(lambda: [*convolutions(), *head(4, "softmax")], PICTURES, loss=None),
}
FAULTY = {
    "raw_pixels": Case(lambda: convolutions(False) + head(), PICTURES * 255, fault="unscaled_input"),
    "raw_table": Case(lambda: dense(2) + head(1), TABLE, AMOUNTS, squared, fault="unscaled_input"),
    "raw_series": Case(lambda: [layers.LSTM(8), *head()], SERIES * 100 + 1000, fault="unscaled_input"),
    "raw_at_inference": Case(
        lambda: convolutions(False) + head(4, "softmax"), PICTURES * 255, loss=None, fault="unscaled_input"
    ),
    "negative_bias": Case(lambda: convolutions(False, **BELOW_ZERO) + head(), PICTURES, fault="dead_units"),
    "killed_by_rate": Case(lambda: dense(3) + head(), optimizer=adam(0.5), fault="dead_units"),
    "dead_at_inference": Case(lambda: dense(1) + dense(1, **BELOW_ZERO) + head(), loss=None, fault="dead_units"),
    "large_tanh": Case(lambda: dense(3, "tanh", 64, **normal(2)) + head(), optimizer=sgd(0.01), fault="saturated"),
    "large_sigmoid": Case(lambda: dense(2, "sigmoid", 64, **normal(5)) + head(), fault="saturated"),
    "stuck_sigmoid": Case(
        lambda: dense(1) + head(1, "sigmoid"), PICTURES.reshape(ROWS, -1), ANSWERS, by_hand, sgd(20.0), "saturated"
    ),
    "hard_attention": Case(
        lambda: [
            layers.Dense(32, **normal(3)),
            lambda x: layers.Attention()([x, x]),
            layers.GlobalAveragePooling1D(),
            *head(),
        ],
        SERIES,
        fault="saturated",
    ),
    "large_weights": Case(lambda: dense(7, units=64, **normal(1)) + head(), fault="exploding"),
    "diverging": Case(lambda: dense(1, None) + head(1), y=AMOUNTS, loss=squared, optimizer=sgd(0.4), fault="exploding"),
    "growing_state": Case(lambda: simple_rnn("linear", 1.4), SERIES, fault="exploding"),
    "chaotic_state": Case(lambda: simple_rnn("tanh", 5), SERIES * 0.1, fault="exploding"),
    "six_sigmoids": Case(lambda: dense(6, "sigmoid") + head(), optimizer=sgd(0.05), fault="vanishing_gradient"),
    "small_weights": Case(
        lambda: dense(6, "tanh", **normal(0.01)) + head(), optimizer=sgd(0.05), fault="vanishing_gradient"
    ),
    "forgetful": Case(
        lambda: simple_rnn("tanh", 0.3),
        np.concatenate([SERIES[:, :1], SERIES[:, 1:] * 0], 1),
        optimizer=sgd(0.01),
        fault="vanishing_gradient",
    ),
    "rounded": Case(lambda: [*dense(1, "sigmoid"), op(tf.round), *head()], fault="no_gradient"),
    "thresholded": Case(
        lambda: [*dense(1, None, kernel_regularizer="l2"), op(lambda x: tf.cast(x > 0, tf.float32)), *head()],
        fault="no_gradient",
    ),
    "stopped": Case(lambda: [*dense(2), op(tf.stop_gradient), *head()], fault="no_gradient"),
    "norm_of_one": Case(
        lambda: [*dense(1), *head(1), layers.LayerNormalization()], y=AMOUNTS, loss=squared, fault="constant_output"
    ),
    "floored": Case(
        lambda: [op(lambda x: tf.cast(tf.cast(x, tf.int32) // 255, tf.float32)), *convolutions(), *head()],
        PICTURES * 250,
        loss=None,
        fault="constant_output",
    ),
    "softmax_twice": Case(
        lambda: [*dense(1), *head(4, "softmax"), layers.Softmax()],
        loss=losses.SparseCategoricalCrossentropy(),
        fault="double_softmax",
    ),
    "sigmoid_twice": Case(lambda: dense(1) + head(1, "sigmoid"), y=ANSWERS, loss=with_logits, fault="double_softmax"),
    "flat_labels": Case(lambda: dense(1) + head(1), y=AMOUNTS[:, 0], loss=squared, fault="accidental_broadcast"),
    "flat_answers": Case(
        lambda: dense(1) + head(1, "sigmoid"), y=ANSWERS[:, 0], loss=by_hand, fault="accidental_broadcast"
    ),
    "signed_pixels": Case(
        lambda: [op(lambda x: tf.cast(tf.cast(x, tf.int8), tf.float32) / 128), *convolutions(), *head()],
        (PICTURES * 255).astype(np.uint8),
        fault="integer_overflow",
    ),
    "always_skipped": Case(
        lambda: [*dense(1), op(lambda x: tf.sqrt(x * x)), *head()],
        optimizer=lambda: optimizers.LossScaleOptimizer(optimizers.SGD()),
        fault="hidden_non_finite",
    ),
    "rate_of_zero": Case(lambda: dense(1) + head(), optimizer=sgd(0.0), fault="no_update"),
}


def save(folder: Path, step: Callable[[Any, Any], Any], owners: list[Any], x: Any, y: Any) -> None:
    module = tf.Module()
    module.state = [variable.value for owner in owners for variable in owner.variables]
    signature = [tf.TensorSpec([None, *array.shape[1:]], array.dtype, name) for name, array in (("x", x), ("y", y))]
    module.step = tf.function(step, signature, autograph=False)
    tf.saved_model.save(module, str(folder), module.step.get_concrete_function())
    np.savez(folder / "feeds.npz", x=x, y=y)


def descend(optimizer: Any, model: Any, compute: Callable[[], Any]) -> Any:
    with tf.GradientTape() as tape:
        loss = compute()
        scaled = optimizer.scale_loss(loss)
    optimizer.apply(tape.gradient(scaled, model.trainable_variables), model.trainable_variables)
    return loss


def write_case(folder: Path, case: Case) -> None:
    keras.mixed_precision.set_global_policy(case.policy)
    inputs = output = keras.Input(case.x.shape[1:], dtype=case.x.dtype.name)
    for layer in case.stack():
        output = layer(output)
    model, optimizer, loss = keras.Model(inputs, output), case.optimizer(), case.loss
    optimizer.build(model.trainable_variables)

    def step(x: Any, y: Any) -> Any:
        if loss is None:
            return model(x)
        return descend(optimizer, model, lambda: loss(y, model(x, training=True)) + sum(model.losses))

    save(folder, step, [model, optimizer] if loss else [model], case.x, case.y)
    keras.mixed_precision.set_global_policy("float32")


def write_gan(folder: Path) -> None:
    forger = keras.Sequential([keras.Input([8]), *dense(2), *head(20)])
    critic = keras.Sequential([keras.Input([20]), *dense(2, "leaky_relu"), *head(1)])
    first, second = optimizers.Adam(2e-3, 0.5), optimizers.Adam(2e-3, 0.5)
    first.build(critic.trainable_variables)
    second.build(forger.trainable_variables)

    def step(x: Any, y: Any) -> Any:
        def forge() -> Any:
            return forger(tf.random.normal([tf.shape(x)[0], 8]))

        def judge() -> Any:
            return tf.reduce_mean(tf.nn.relu(1 - critic(x)) + tf.nn.relu(1 + critic(tf.stop_gradient(forge()))))

        return descend(first, critic, judge), descend(second, forger, lambda: -tf.reduce_mean(critic(forge())))

    save(folder, step, [forger, critic, first, second], VECTORS, LABELS)


def judge(gdbg: Path, folder: Path, fault: str | None) -> bool:
    words = [gdbg, "check", folder, "--feeds", folder / "feeds.npz", "--minibatch", BATCH, "--json", "--threads", 1]
    answer = json.loads(subprocess.run([str(word) for word in words], capture_output=True, check=False).stdout)
    found = [finding["finding"] for finding in answer.get("findings", [])]
    is_right = "error" not in answer and (fault in found[:2] if fault else not found)
    print(f"{'ok' if is_right else 'WRONG':6}{folder.name:20}{' '.join(found)} {answer.get('error', '')}".rstrip())
    return is_right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--gdbg", type=Path, default=Path(__file__).resolve().parent.parent / "build/gdbg")
    options = parser.parse_args()
    cases: dict[str, Case | None] = {"gan": None, **HEALTHY, **FAULTY}
    wrong = 0
    for name, case in cases.items():
        folder = options.folder / name
        if not (folder / "feeds.npz").exists():
            keras.backend.clear_session(free_memory=False)
            keras.utils.set_random_seed(0)
            write_case(folder, case) if case else write_gan(folder)
        wrong += not judge(options.gdbg, folder, case.fault if case else None)
    sys.exit(f"{wrong} of {len(cases)} are wrong" if wrong else 0)


if __name__ == "__main__":
    main()
