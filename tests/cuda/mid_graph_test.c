// Whole blocks of models stay on the GPU: no float node falls back to the CPU, and a run waits once, for its fetch.
// program_run adds `--device GPU:0`, and the stand-in does the counting.
#include "runtime/device/device.h"
#include "tests/support/dialogue.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct traffic {
    json_int_t waits, bytes_up, bytes_down, on_tensor_cores;
    bool uses_cpu;
};

// NOLINTBEGIN(concurrency-mt-unsafe): a test program has one thread

// Each model has the scalar `loss`. One that trains also has `init` and `train`.
static struct traffic traffic_of_runs(const char *model, bool trains, const char *runs) {
    const char *path = scratch_path("ledger.json");
    setenv("STAND_IN_LEDGER", path, true);
    struct outcome outcome = program_run(WORDS("run", model, "--batch", "--log-device-placement", "--fetch", "loss",
                                               "--runs", runs, trains ? "--init" : NULL, "init", "--target", "train"),
                                         NULL);
    if (outcome.status) check_failed(__FILE__, __LINE__, "%s%s", outcome.err, outcome.out);
    json_t *ledger = json_load_file(path, 0, NULL);
    struct traffic all = {.uses_cpu = strstr(outcome.err, CPU_DEVICE_NAME)};
    assert_false(json_unpack(ledger, "{sI sI sI sI}", "waits", &all.waits, "bytes_up", &all.bytes_up, "bytes_down",
                             &all.bytes_down, "on_tensor_cores", &all.on_tensor_cores));
    json_decref(ledger);
    return all;
}

// Gives what the second run adds. Only `index_bytes` may go up in it, for rows that the host has chosen.
static struct traffic assert_stays(const char *text, json_int_t index_bytes) {
    const char *model = scratch_model(strncmp(text, "opset", strlen("opset")) == 0 ? "model.onnx" : "model.pb", text);
    bool trains = strstr(text, "train =");
    struct traffic one = traffic_of_runs(model, trains, "1"), two = traffic_of_runs(model, trains, "2");
    struct traffic run = {two.waits - one.waits, two.bytes_up - one.bytes_up, two.bytes_down - one.bytes_down,
                          two.on_tensor_cores - one.on_tensor_cores};
    assert_false(one.uses_cpu);
    assert_int_equal(run.waits, 1);
    assert_in_range(run.bytes_down, 1, sizeof(float));
    assert_in_range(run.bytes_up, 0, index_bytes);
    return run;
}

#define KERAS_ATTENTION(dtype)                                                                     \
    "x = " dtype "[2,5,8]{random}  w = " dtype "[8,2,4]{random(2,-1,1)} "                          \
    "q = Einsum(x, w, equation='abc,cde->abde')  k = Einsum(Neg(x), w, equation='abc,cde->abde') " \
    "scores = Einsum(k, q, equation='aecd,abcd->acbe') "                                           \
    "mask = LogicalAnd(bool[5,5]{true}, LogicalNot(bool[5]{false,false,false,true,true})) "        \
    "weights = Softmax(SelectV2(mask, scores, " dtype "{-1e4})) "                                  \
    "heads = Einsum(weights, k, equation='acbe,aecd->abcd') "                                      \
    "loss = Mean(Einsum(heads, " dtype "[2,4,8]{random}, equation='abcd,cde->abe'), [0,1,2])"

static void attention_as_keras_writes_it(void **state) {
    (void)state;
    assert_int_equal(assert_stays(KERAS_ATTENTION("float32"), 0).on_tensor_cores, 0);
    assert_int_equal(assert_stays(KERAS_ATTENTION("float16"), 0).on_tensor_cores, 5);
}

static void sixteen_bit_convolutions_use_the_tensor_cores_that_a_gpu_has(void **state) {
    (void)state;
    const char *text =
        "a = Conv2D(bfloat16[1,6,6,2]{random}, bfloat16[3,3,2,4]{random}, strides=[1,1,1,1], padding='SAME') "
        "loss = Sum(MatMul(Reshape(a, [36,4]), bfloat16[4,3]{random}), [0,1])";
    assert_int_equal(assert_stays(text, 0).on_tensor_cores, 2);
    setenv("STAND_IN_ARCH", "75", true);
    assert_int_equal(assert_stays(text, 0).on_tensor_cores, 0);
    unsetenv("STAND_IN_ARCH");
}

// NOLINTEND(concurrency-mt-unsafe)

// The table has 64,000 bytes. Each op that takes the six indices sends at most three numbers for each, and one more.
static void an_embedding_is_trained_where_it_is(void **state) {
    (void)state;
    assert_stays(
        "table = VarHandleOp(dtype=float32, shape=(1000,16), shared_name='table') "
        "sums = VarHandleOp(dtype=float32, shape=(1000,16), shared_name='sums') "
        "a = AssignVariableOp(table, float32[1000,16]{random})  b = AssignVariableOp(sums, float32[1000,16]{1}) "
        "init = NoOp(^a, ^b)  ids = [7,999,7,0,42,7]  rows = ResourceGather(table, ids, dtype=float32) "
        "loss = L2Loss(rows)  merged = UnsortedSegmentSum(rows, [0,1,0,2,3,0], 4) "
        "step = ResourceSparseApplyAdagrad(table, sums, 0.1, merged, [7,999,0,42]) "
        "train = ResourceScatterSub(table, ids, Mul(rows, 0.01), ^step)",
        4L * (3 * 6 + 1) * 8);
}

static void dropout_draws_its_numbers_there(void **state) {
    (void)state;
    assert_stays("x = float32[40,50]{random}  shape = Shape(x) "
                 "a = SelectV2(GreaterEqual(RandomUniform(shape, dtype=float32), 0.1), x, 0.0) "
                 "drawn = StatelessRandomUniformV2(shape, uint64[1]{5}, uint64[2]{6,7}, 1, dtype=float32) "
                 "loss = Sum(Mul(a, Cast(GreaterEqual(drawn, 0.5), DstT=float32)), [0,1])",
                 0);
    assert_stays("opset 13  loss = ReduceSum(Dropout(float32[40,50]{random}, 0.5, true, outputs=1))  return loss", 0);
}

static void what_the_host_knows_makes_no_round_trip(void **state) {
    (void)state;
    const char *labels = scratch_model(
        "labels.pb",
        "floats = Cast([2,0], DstT=float32)  flat = Reshape(floats, [-1]) "
        "labels = Cast(flat, DstT=int64)  each = SparseSoftmaxCrossEntropyWithLogits(float32[2,3]{random}, labels) "
        "loss = Sum(each, 0)");
    assert_int_equal(traffic_of_runs(labels, false, "1").waits, 1);
    const char *known =
        scratch_model("known.onnx", "opset 14  loss = Cast(Flatten(float32[2,1]{1,2}), to=int64)  return loss");
    assert_int_equal(traffic_of_runs(known, false, "1").bytes_down, 0);
    const char *sizes =
        scratch_model("sizes.onnx", "opset 14  x = Neg(float32[1,3]{random})  s = Shape(x) "
                                    "loss = ReduceSum(Expand(x, Where(Not(Equal(s, 1)), s, 4)))  return loss");
    assert_int_equal(traffic_of_runs(sizes, false, "1").waits, 1);
}

static void floats_that_become_integers_stay_there(void **state) {
    (void)state;
    static const struct {
        const char *use;
        json_int_t bytes;
    } cases[] = {
        {"y = TopK(x, int64[1]{3})", 3L * 8},
        {"y = NonMaxSuppression(float32[1,100,4]{random}, x, int64[1]{3})", 3L * 8},
        {"y = NonZero(x)", 100},
        {"y = DynamicQuantizeLinear(x)", 100 + 4},
        {"y = Cast(ReduceMax(x), to=int64)", 8},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        char text[256];
        snprintf(text, sizeof text, "opset 14  x = Neg(float32[1,1,100]{random})  %s  loss = Size(y)  return loss",
                 cases[i].use);
        assert_int_equal(traffic_of_runs(scratch_model("integers.onnx", text), false, "1").bytes_down, cases[i].bytes);
    }
}

static void an_op_without_a_kernel_there_has_its_floats_brought_down(void **state) {
    (void)state;
    const char *model = scratch_model("hits.pb", "loss = InTopKV2(Neg(float32[2,5]{random}), [0,1], 2)");
    assert_int_equal(traffic_of_runs(model, false, "1").bytes_down, 10 * sizeof(float));
}

static void onnx_networks(void **state) {
    (void)state;
    assert_stays("opset 17  c = float32[4]{random(2,1,2)} "
                 "a = Conv(float32[2,3,8,8]{random}, float32[4,3,3,3]{random}, c, pads=[1,1,1,1]) "
                 "b = MaxPool(Clip(BatchNormalization(a, c, c, c, c, outputs=1), 0.0), kernel_shape=[2,2], outputs=1) "
                 "d = HardSwish(Conv(Conv(b, float32[4,1,3,3]{random}, group=4), float32[4,4,1,1]{random})) "
                 "e = InstanceNormalization(ConvTranspose(d, float32[4,4,2,2]{random}, strides=[2,2]), c, c) "
                 "f = Gemm(Flatten(GlobalAveragePool(e)), float32[3,4]{random}, float32[3]{1}, transB=1, alpha=0.5) "
                 "loss = ReduceMean(LogSoftmax(f))  return loss",
                 0);
    assert_stays("opset 23  x = Gather(float16[50,8]{random}, int64[1,3]{4,9,4})  g = float16[8]{1} "
                 "n = LayerNormalization(x, g, g, outputs=1) "
                 "q = RotaryEmbedding(n, float16[1,3,2]{random}, float16[1,3,2]{random(2,-1,1)}, num_heads=2) "
                 "a = Attention(q, q, RMSNormalization(x, g), is_causal=1, q_num_heads=2, kv_num_heads=2, outputs=1) "
                 "m = Gelu(MatMul(Add(a, x), float16[8,6]{random})) "
                 "loss = ReduceL2(Concat(Transpose(m), Pow(Transpose(m), 2.0), axis=0))  return loss",
                 2L * 3 * 8);
    assert_stays("opset 14  x = float32[4,2,3]{random} "
                 "y = LSTM(x, float32[2,20,3]{random}, float32[2,20,5]{random}, direction='bidirectional', "
                 "hidden_size=5, outputs=1) "
                 "function step(sum: float32, row: float32)  next = Tanh(Add(sum, row))  return next, Neg(next) "
                 "s = Scan(float32[4,2,5]{0}, y, body='step', num_scan_inputs=1, scan_input_axes=[1], outputs=2) "
                 "loss = ReduceLogSumExp(s:1)  return loss",
                 0);
    assert_stays("opset 17  g = float32[8]{1} "
                 "x = com.microsoft.EmbedLayerNormalization(int32[1,3]{4,9,4}, _, float32[50,8]{random}, "
                 "float32[3,8]{random}, _, g, g, outputs=1) "
                 "a = com.microsoft.Attention(x, float32[8,24]{random}, float32[24]{random}, num_heads=2, outputs=1) "
                 "n = com.microsoft.SkipLayerNormalization(a, x, g, g, outputs=1) "
                 "loss = ReduceMax(com.microsoft.BiasGelu(n, g))  return loss",
                 2L * 3 * 8);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(attention_as_keras_writes_it),
        cmocka_unit_test(sixteen_bit_convolutions_use_the_tensor_cores_that_a_gpu_has),
        cmocka_unit_test(an_embedding_is_trained_where_it_is),
        cmocka_unit_test(dropout_draws_its_numbers_there),
        cmocka_unit_test(what_the_host_knows_makes_no_round_trip),
        cmocka_unit_test(floats_that_become_integers_stay_there),
        cmocka_unit_test(an_op_without_a_kernel_there_has_its_floats_brought_down),
        cmocka_unit_test(onnx_networks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
