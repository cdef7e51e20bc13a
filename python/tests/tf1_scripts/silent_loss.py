"""Feeds from one reused buffer, has dropout under a cond, sets its own learning rate, and never fetches its loss."""

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
tf.set_random_seed(1)
rng = np.random.default_rng(1)

x = tf.placeholder(tf.float32, [None, 5])
training = tf.placeholder_with_default(False, [])
rate = tf.get_variable("rate", initializer=0.1, trainable=False, use_resource=True)
first = tf.get_variable("first", [5, 16], use_resource=True)
second = tf.get_variable("second", [16, 1], use_resource=True)
hidden = tf.tanh(tf.matmul(x, first))
dropped = tf.cond(training, lambda: tf.nn.dropout(hidden, rate=0.5), lambda: hidden)
prediction = tf.matmul(dropped, second)[:, 0]
wanted = tf.log(tf.reduce_sum(tf.square(x), 1))  # the cause, in step 36
loss = tf.reduce_mean(tf.square(prediction - wanted))
train = tf.train.GradientDescentOptimizer(rate).minimize(loss)

batch = np.empty((8, 5), np.float32)
with tf.Session() as sess:
    tf.global_variables_initializer().run()
    for step in range(1, 51):
        batch[:] = rng.normal(size=batch.shape)
        if step == 36:
            batch[3] = 0
        if step % 11 == 0:
            sess.run(rate.assign(0.5 / step))
        train.run({x: batch, training: step % 3 != 0})
        print(step, prediction.eval({x: np.ones((1, 5))}).tobytes().hex())
