"""Queue runners, dropout, summaries and checkpoints, with nothing wrong."""

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
tf.enable_resource_variables()
tf.set_random_seed(5)
points = np.random.default_rng(5).normal(size=(64, 4, 4, 2)).astype(np.float32)

x = tf.train.batch(tf.train.slice_input_producer([points], shuffle=True, seed=5), 8)
features = tf.nn.relu(tf.nn.conv2d(x, tf.get_variable("filters", [3, 3, 2, 4]), 1, "SAME"))
features = tf.nn.dropout(tf.reshape(features, [8, -1]), rate=0.2)
loss = tf.losses.mean_squared_error(tf.reduce_mean(x, [1, 2]), tf.matmul(features, tf.get_variable("head", [64, 2])))
tf.summary.scalar("loss", loss)
train = tf.train.AdamOptimizer(0.01).minimize(loss, tf.train.get_or_create_global_step())

hooks = [tf.train.StopAtStepHook(40), tf.train.NanTensorHook(loss)]
with tf.train.MonitoredTrainingSession(checkpoint_dir="model", hooks=hooks, save_summaries_steps=7) as sess:
    while not sess.should_stop():
        print(sess.run([loss, train])[0].tobytes().hex())
