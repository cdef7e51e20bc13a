"""Epochs that end in OutOfRange, a vocabulary table and a MonitoredSession. A step raises, and returns no batch."""

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
tf.enable_resource_variables()
tf.set_random_seed(3)

vocabulary = ["ant", "bee", "cat", "dog"]
words, labels = tf.placeholder(tf.string, [None]), tf.placeholder(tf.int64, [None])
iterator = tf.data.make_initializable_iterator(tf.data.Dataset.from_tensor_slices((words, labels)).batch(4))
word, label = iterator.get_next()
table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(vocabulary, np.arange(4)), 0)
logits = tf.nn.embedding_lookup(tf.get_variable("embedding", [4, 3]), table.lookup(word))
losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=label, logits=logits)  # the cause, in step 13
loss = tf.reduce_mean(losses)
train = tf.train.AdagradOptimizer(0.1).minimize(loss, tf.train.get_or_create_global_step())

with tf.train.SingularMonitoredSession() as monitored:
    for epoch in range(4):
        classes = np.arange(20) % 3
        classes[9] += 7 * (epoch == 2)
        monitored.raw_session().run(iterator.initializer, {words: vocabulary * 5, labels: classes})
        try:
            while True:
                print(monitored.run([loss, train])[0].tobytes().hex())
        except tf.errors.OutOfRangeError:
            print("epoch", epoch)
