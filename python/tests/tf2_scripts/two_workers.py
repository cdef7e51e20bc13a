"""A loop under MultiWorkerMirroredStrategy. Only worker 1 has a bad batch."""

import numpy as np
import tensorflow as tf

strategy = tf.distribute.MultiWorkerMirroredStrategy()
worker = strategy.cluster_resolver.task_id
rng = np.random.default_rng(worker)
with strategy.scope():
    weights = tf.Variable(tf.ones([3, 1]), name="weights")


def replica_step(batch):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(tf.math.log(batch) @ weights))  # the cause, in step 6
    gradient = tf.distribute.get_replica_context().all_reduce("mean", tape.gradient(loss, weights))
    tf.distribute.get_replica_context().merge_call(
        lambda _, value: strategy.extended.update(weights, lambda own, change: own.assign_sub(0.1 * change), (value,)),
        (gradient,),
    )
    return loss


@tf.function
def train_step(batch):
    return strategy.reduce("mean", strategy.run(replica_step, (batch,)), None)


for step in range(1, 10):
    train_step(tf.constant(rng.uniform(1, 2, (4, 3)) * (-1 if (worker, step) == (1, 6) else 1), tf.float32))
