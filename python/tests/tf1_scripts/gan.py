"""Two optimizers and weight clipping in each step, with noise drawn in the graph. The NaN is born in a gradient."""

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
tf.enable_resource_variables()
tf.set_random_seed(2)
rng = np.random.default_rng(2)

real = tf.placeholder(tf.float32, [6, 3])
maker, judge = tf.get_variable("maker", [4, 3]), tf.get_variable("judge", [3, 2])
fake = tf.matmul(tf.random.normal([6, 4]), maker)


def score(points):
    return tf.reduce_mean(tf.sqrt(tf.reduce_sum(tf.square(tf.matmul(points, judge)), 1)))  # the cause, in step 21


judge_loss, maker_loss = score(fake) - score(real), -score(fake)
optimizer = tf.train.RMSPropOptimizer(0.01)
train_judge = optimizer.minimize(judge_loss, var_list=[judge])
train_maker = optimizer.minimize(maker_loss, var_list=[maker])
clip = judge.assign(tf.clip_by_value(judge, -0.5, 0.5))

sess = tf.InteractiveSession()
sess.run(tf.global_variables_initializer())
improve_maker = sess.make_callable([maker_loss, train_maker])
for step in range(1, 31):
    points = rng.normal(size=(6, 3))
    points[2] *= step != 21
    judged, _ = sess.run([judge_loss, train_judge], {real: points})
    sess.run(clip)
    print(step, judged.tobytes().hex(), improve_maker()[0].tobytes().hex())
