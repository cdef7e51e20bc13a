"""A GAN: two functions make one step. Their batches vary in size, so that they are traced again."""

import numpy as np
import tensorflow as tf

tf.random.set_seed(5)
rng = np.random.default_rng(5)
maker, judge = tf.Variable(tf.random.normal([3, 3]), name="maker"), tf.Variable(tf.random.normal([3, 1]), name="judge")


@tf.function
def train_judge(real):
    with tf.GradientTape() as tape:
        fake = tf.random.normal(tf.shape(real)) @ maker
        loss = tf.reduce_mean(tf.nn.softplus(fake @ judge) + tf.nn.softplus(-real @ judge))
    judge.assign_sub(0.1 * tape.gradient(loss, judge))


@tf.function
def train_maker(real):
    with tf.GradientTape() as tape:
        fake = tf.random.normal(tf.shape(real)) @ maker
        error = tf.reduce_mean(tf.square(fake - real)) / tf.math.reduce_std(real)  # the cause, in step 9
        loss = tf.reduce_mean(tf.nn.softplus(-fake @ judge)) + error
    maker.assign_sub(0.1 * tape.gradient(loss, maker))


for step in range(1, 20):
    batch = rng.normal(size=(4 + step % 2, 3)).astype(np.float32) * (step != 9)
    train_judge(batch)
    train_maker(batch)
