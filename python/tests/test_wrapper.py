"""The stand-ins for tfdbg's wrapper and hook. TensorFlow's own results are what is expected."""

import pytest

PRELUDE = """
import collections, os, threading, numpy as np, pytest, tensorflow.compat.v1 as tf, gdbg
from tensorflow.python.debug.wrappers import framework
tf.disable_v2_behavior()
tf.logging.set_verbosity(tf.logging.ERROR)
tf.set_random_seed(1)
same = np.testing.assert_allclose

def wrap(sess, *arguments, **options):
    return gdbg.LocalCLIDebugWrapperSession(sess, *arguments, **{"ui_type": "readline", **options})

def counter(resource=False):
    total, step = tf.Variable(0.0, name="total", use_resource=resource), tf.placeholder(tf.float32, [], "step")
    count = tf.identity(total.assign_add(tf.multiply(step, 2, "doubled")), "count")
    sess = tf.Session()
    sess.run(total.initializer)
    return sess, total, step, count
"""


@pytest.fixture
def program(python):
    def run(text, typed="run -t 1000"):
        done = python("-c", PRELUDE + text, stdin=typed + "\n", preload="tensorflow")
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def test_training_gives_tensorflows_results(program):
    said = program("""
rows = np.random.default_rng(0).normal(size=(24, 3)).astype(np.float32)
x = tf.train.batch(tf.train.slice_input_producer([rows], shuffle=False), 4)
y = tf.data.make_one_shot_iterator(tf.data.Dataset.range(100).map(lambda n: tf.cast(n, tf.float32) / 9)).get_next()
training = tf.placeholder(tf.bool, [])
old, new = tf.get_variable("old", [3, 5]), tf.get_variable("new", [5], use_resource=True)
hidden = tf.matmul(x, old)
hidden = tf.cond(training, lambda: tf.nn.dropout(hidden, rate=0.5), lambda: hidden)
weight = tf.py_func(lambda h: np.float32(np.abs(h).max()), [hidden], tf.float32)
loss = weight * tf.reduce_mean(tf.square(hidden * new - y))
train = tf.train.AdamOptimizer(0.1).minimize(loss)
init, saver = tf.global_variables_initializer(), tf.train.Saver()

def losses(sess):
    sess.run(init)
    coordinator = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(sess, coordinator)
    seen = [sess.run([loss, train], {training: step % 2 == 0})[0] for step in range(3)]
    saver.save(sess, "./saved")
    sess.run(train, {training: True})
    saver.restore(sess, "./saved")
    seen.append(sess.run(tf.reduce_sum(old) + loss, {training: True}))  # a new node, while the runners run
    coordinator.request_stop()
    coordinator.join(threads)
    sess.close()
    return seen

same(losses(wrap(tf.Session())), losses(tf.Session()), rtol=1e-4)
""")
    assert "after run 8" in said
    assert "undebugged" not in said


def test_it_has_a_sessions_calls(program):
    said = program(
        """
raw, total, step, count = counter()
sess = wrap(raw, "dumps")
assert (sess.session, sess.graph, sess.graph_def, sess.sess_str) == (raw, raw.graph, raw.graph_def, raw.sess_str)
assert [device.name for device in sess.list_devices()] == [device.name for device in raw.list_devices()]

Pair = collections.namedtuple("Pair", "a b")
sparse = tf.sparse_placeholder(tf.int32)
fetches = {"pair": Pair(step + 1, [tf.no_op(), tf.constant("text")]), "sparse": sparse * 2, "fed": step,
           "odd": tf.cast(step, tf.bfloat16)}
feeds = {step: 2, sparse: ([[1]], [7], [3])}
assert repr(sess.run(fetches, feeds)) == repr(raw.run(fetches, feeds))
assert sess.run({"none": []}) == {"none": []} and sess.run_call_count == 2

metadata = tf.RunMetadata()
options = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE, output_partition_graphs=True)
assert sess.run("count:0", {"step:0": 1}, options, metadata) == 2 == raw.run(total)
assert "doubled" in [node.node_name for node in metadata.step_stats.dev_stats[0].node_stats]
assert "doubled" in [node.name for node in metadata.partition_graphs[0].node]
assert sess.make_callable(count, [step])(1) == 4
with sess as entered, sess.as_default():
    assert tf.get_default_session() is sess is entered and count.eval({step: 1}) == 6

noise, later = tf.random.uniform([]), tf.placeholder(tf.float32)
first, second = step + noise, later - noise
handle = sess.partial_run_setup([first, second], [step, later])
same(sess.partial_run(handle, second, {later: sess.partial_run(handle, first, {step: 5})}), 5, rtol=1e-6)

with pytest.raises(tf.errors.InvalidArgumentError, match="step") as raised:
    sess.run(count)
assert raised.value.op is step.op
with pytest.raises(tf.errors.FailedPreconditionError):
    sess.run(tf.Variable(1.0) + 1)
with pytest.raises(ValueError, match="shape"):
    sess.run(count, {step: [1, 2]})
with pytest.raises(ValueError, match="should_stop"):
    sess.should_stop()
lacking = tf.ragged.cross([[["a"]], [[tf.as_string(step / 2)]]]).values[0] + "!"  # gdbg has no RaggedCross
assert sess.run(lacking, {step: 1}) == raw.run(lacking, {step: 1})
looped = tf.map_fn(lambda item: tf.py_func(np.negative, [item], tf.int32), tf.range(2))
assert sess.run(looped).tolist() == [0, -1]

os.makedirs("full/of")
for root in ("full", "/dev/null"):
    with pytest.raises(ValueError, match="dump_root"):
        wrap(raw, root)
with pytest.raises(ValueError, match="ui_type"):
    wrap(raw, ui_type="motif")
with pytest.raises(TypeError):
    wrap(None)
class Remote(gdbg.LocalCLIDebugWrapperSession):
    def on_session_init(self, request):
        return framework.OnSessionInitResponse(framework.OnSessionInitAction.REMOTE_INSTR_LOOP)
with pytest.raises(NotImplementedError, match="REMOTE_INSTR_LOOP"):  # as tfdbg does
    Remote(raw, ui_type="readline")
assert sess.run(total) == 6
sess.close()
assert not os.path.exists("dumps")
with pytest.raises(RuntimeError, match="closed"):
    sess.run(total)
""",
        "run -t 1000\n" * 3,
    )
    assert said.count("undebugged") == 1
    assert "TensorFlow does this run, undebugged: map/while/PyFunc" in said


def test_filters_are_python_functions(program):
    said = program(
        """
raw, total, step, count = counter(resource=True)
sess = wrap(raw)
sess.add_tensor_filter("has_inf_or_nan", gdbg.has_inf_or_nan)
sess.add_tensor_filter("has_nan", lambda datum, tensor: datum.tensor_name == "count:0" and tensor > 5)
sess.add_tensor_filter("faulty", lambda datum, tensor: 1 / 0)
assert [sess.run(count, {step: 1}) for _ in range(3)] == [2, 4, 6]
with pytest.raises(ZeroDivisionError):
    sess.run(count, {step: 1})
""",
        "run -f has_nan\nlt -f has_nan\nni -t doubled\nrun -f faulty",
    )
    assert "Run 3" in said
    assert "in counter" in said


@pytest.mark.parametrize(("restore", "expected"), [(True, 2), (False, 50)])
def test_the_stepper_restores_on_exit(program, restore, expected):
    program(
        f"""
raw, total, step, count = counter()
with gdbg.NodeStepper(raw, count, {{step: 1}}) as stepper:
    assert wrap(raw).invoke_node_stepper(stepper, {restore}) == {expected} == raw.run(total)
""",
        "cont doubled\ninject doubled 50\ncont\nexit",
    )


def test_callbacks_and_the_thread_filter(program):
    said = program("""
heard = []
class Listening(gdbg.LocalCLIDebugWrapperSession):
    def on_session_init(self, request):
        heard.append(request.session)
        return super().on_session_init(request)
    def on_run_start(self, request):
        heard.append((request.run_call_count, request.fetches))
        return framework.OnRunStartResponse(next(actions), [])
    def on_run_end(self, request):
        heard.append((request.performed_action, type(request.tf_error)))
        return super().on_run_end(request)

actions = iter(["non_debug_run", "debug_run", "debug_run"])
raw, total, step, count = counter()
sess = Listening(raw, None, "readline", "a trainer with a long name$")

def train():
    sess.run(count, {step: 1})
    sess.run(count, {step: 1})
    with pytest.raises(tf.errors.InvalidArgumentError):
        sess.run(count)

sess.run(count, {step: 1})
thread = threading.Thread(target=train, name="a trainer with a long name")
thread.start()
thread.join()
none = type(None)
assert heard == [raw, (2, count), ("non_debug_run", none), (3, count), ("debug_run", none), (4, count),
                 ("debug_run", tf.errors.InvalidArgumentError)], heard
assert raw.run(total) == 6
""")
    assert "a trainer with a long name asks for run 1" in said


def test_a_monitored_session_takes_the_hook_or_the_wrapper(program):
    said = program(
        """
step = tf.train.get_or_create_global_step().assign_add(1, name="next")
def count(sess):
    seen = []
    while not sess.should_stop():
        seen.append(sess.run(step))
    return seen

hook = gdbg.LocalCLIDebugHook("readline")
hook.add_tensor_filter("second", lambda datum, tensor: datum.node_name == "next" and tensor == 2)
with tf.train.MonitoredTrainingSession(hooks=[tf.train.StopAtStepHook(3), hook]) as sess:
    assert count(sess) == [1, 2, 3]
""",
        "run -f second\nrun -t 9",
    )
    assert "Run 2" in said
    assert "after run 3" in said
    said = program(
        """
step = tf.train.get_or_create_global_step().assign_add(1)
sess = wrap(tf.train.MonitoredSession(hooks=[tf.train.StopAtStepHook(12)]))
assert sess.run(step) == 10 and not sess.should_stop()
assert [sess.run(step), sess.run(step)] == [11, 12] and sess.should_stop()
sess.close()
""",
        "invoke_stepper --no-restore\ninject global_step 9\nquit",
    )


def test_a_loop_that_gradients_rewrite_is_copied_anew(program):
    said = program(
        """
tf.enable_control_flow_v2()
x = tf.placeholder(tf.float32, [])
_, power = tf.while_loop(lambda n, _: n < 3, lambda n, product: (n + 1, product * x), [0, 1.0])
sess = wrap(tf.Session())
assert sess.run(power, {x: 2}) == 8
assert sess.run(tf.gradients(power, x), {x: 2}) == [12]
""",
        "run -t 9\nrun -t 9",
    )
    assert "starts anew" in said
