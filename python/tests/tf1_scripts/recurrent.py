"""A functional while loop, and a session that is never closed. Only the last step's gradient is bad."""

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_eager_execution()
tf.set_random_seed(4)


def main():
    x = tf.placeholder(tf.float32, [5, 2, 3])
    weights = tf.get_variable("weights", [3, 3])

    def step(t, state):
        return t + 1, tf.tanh(tf.matmul(state + x[t], weights))

    _, state = tf.while_loop(lambda t, _: t < 5, step, [0, tf.zeros([2, 3])])
    loss = tf.reduce_sum(tf.sqrt(tf.reduce_sum(state * state, 1)))  # the cause, in step 12
    train = tf.train.AdamOptimizer(0.01).minimize(loss)

    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
    rng = np.random.default_rng(4)
    for number in range(1, 13):
        print(sess.run([loss, train], {x: rng.normal(size=(5, 2, 3)) * (number != 12)})[0].tobytes().hex())


main()
