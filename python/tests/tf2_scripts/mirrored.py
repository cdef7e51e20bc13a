"""tf_keras on two replicas. The bad row is in the second half of its batch."""

import numpy as np
import tensorflow as tf
import tf_keras as keras

cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
keras.utils.set_random_seed(9)
x = np.random.default_rng(9).normal(size=(60, 3)).astype(np.float32)
x[38] = 0


def length(wanted, got):
    return tf.norm(got, axis=1)  # the cause, in step 5


with tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]).scope():
    model = keras.Sequential([keras.Input([3]), keras.layers.Dense(16, use_bias=False), keras.layers.Dropout(0.1)])
    model.compile(keras.optimizers.legacy.SGD(), length)
model.fit(x, x, batch_size=8, shuffle=False, verbose=0)
