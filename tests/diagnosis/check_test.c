// `check`: silent faults, planted with random strengths in several networks (tools/write_check_fixtures.py), and small
// graphs for what those cannot show.
#include "base/file.h"
#include "base/text.h"
#include "runtime/codecs/npy.h"
#include "tests/support/program.h"
#include "tests/support/tensors.h"

#include <math.h>

enum { BATCH = 16, ROW = 36, CLASSES = 3 };

static const char *text_at(const json_t *root, const char *path) {
    const char *text = json_string_value(json_at(root, path));
    return text ? text : "";
}

static double number_at(const json_t *root, const char *path) { return json_number_value(json_at(root, path)); }

// The networks

// Each class has a pattern of its own, under noise. Gives the path of the feeds.
static const char *write_examples(double scale, double offset) {
    float patterns[CLASSES][ROW], x[BATCH][ROW];
    int32_t labels[BATCH];
    for (int i = 0; i < CLASSES * ROW; i++) patterns[i / ROW][i % ROW] = (float)random_from(-100, 100) / 100;
    for (int row = 0; row < BATCH; row++) {
        labels[row] = row % CLASSES;
        for (int i = 0; i < ROW; i++)
            x[row][i] = (float)((patterns[labels[row]][i] + random_from(-100, 100) / 100.0) * scale + offset);
    }
    AUTO(gdbg_tensor) examples = NULL;
    AUTO(gdbg_tensor) classes = NULL;
    assert_ok(tensor_from(DT_FLOAT32, SHAPE(BATCH, ROW / 3, 3), x, &examples));
    assert_ok(tensor_from(DT_INT32, SHAPE(BATCH), labels, &classes));
    SCOPED(named_tensors) arrays = {0};
    assert_ok(named_tensors_add(&arrays, "x", examples));
    assert_ok(named_tensors_add(&arrays, "labels", classes));
    assert_ok(npz_write(scratch_path("examples.npz"), &arrays));
    return scratch_path("examples.npz");
}

struct silent_fault {
    const char *finding;
    const char *node;     // a part of its name
    const char *networks; // that it is planted in
    const char *knob;     // that is fed
    double least, most;   // its value, or without one the scale of the data
};

static json_t *check_network(const char *name, const struct silent_fault *fault, int status) {
    double value = fault->least + (fault->most - fault->least) * random_from(0, 100) / 100;
    const char *knob = fault->knob ? fault->knob : "gain=1";
    bool is_of_data = !fault->knob && fault->most, is_of_weights = strncmp(knob, "weights", strlen("weights")) == 0;
    char path[96], feed[64];
    snprintf(path, sizeof path, "tests/diagnosis/networks/%s.pb", name);
    if (strchr(knob, '='))
        snprintf(feed, sizeof feed, "%s", knob);
    else
        snprintf(feed, sizeof feed, "%s=%.*f", knob, fault->least > 100 ? 0 : 3, value);
    const char *feeds = is_of_data ? write_examples(value, value) : write_examples(1, 0);
    struct outcome outcome =
        program_run(WORDS("check", path, "--json", "--init", "init", "--target", "train", "--fetch", "loss", "--fetch",
                          "accuracy", "--runs", "12", "--threads", "1", "--feeds", feeds, "--feed", feed, "--feed",
                          is_of_weights ? "gain=1" : "weights=ones[16]"),
                    NULL);
    if (outcome.status != status)
        check_failed(__FILE__, __LINE__, "%s with %s: %s%s", name, feed, outcome.out, outcome.err);
    return outcome.replies;
}

static const char *const networks[] = {"perceptron",    "tanh_stack", "residual", "recurrence_v1",
                                       "recurrence_v2", "attention",  "sigmoids"};

static void healthy_networks_get_no_finding_and_a_row_for_each_variable(void **state) {
    (void)state;
    static const size_t variable_counts[] = {11, 9, 5, 3, 3, 7, 4};
    for (size_t i = 0; i < ARRAY_SIZE(networks); i++) {
        json_t *replies = check_network(networks[i], &(struct silent_fault){0}, 0);
        assert_json(replies, "0.findings", "[]");
        assert_json(replies, "0.loss.name", "'loss:0'");
        assert_int_equal(json_array_size(json_at(replies, "0.loss.values")), 12);
        assert_int_equal(json_array_size(json_at(replies, "0.variables")), variable_counts[i]);
        assert_true(number_at(replies, "0.variables.0.gradient_norm") > 0);
        assert_true(number_at(replies, "0.variables.0.update_ratio") > 0);
    }
}

static void each_planted_fault_is_found_first(void **state) {
    (void)state;
    static const struct silent_fault faults[] = {
        {"unscaled_input", "x", "perceptron tanh_stack residual attention", NULL, 60, 500},
        {"dead_units", "Relu", "perceptron residual recurrence_v1 recurrence_v2", "shift", -30, -10},
        {"saturated", "Tanh", "tanh_stack", "gain", 15, 40},
        {"saturated", "Sigmoid", "sigmoids", "gain", 15, 40},
        {"saturated", "Softmax", "attention", "gain", 12, 20},
        {"exploding", "Relu", "perceptron recurrence_v1", "gain", 7, 10},
        {"exploding", "while", "recurrence_v2", "gain", 4, 7},
        {"vanishing_gradient", "kernel", "tanh_stack perceptron", "gain", 0.005, 0.02},
        {"vanishing_gradient", "Sigmoid", "sigmoids", "gain", 0.005, 0.02},
        {"no_gradient", "sign", "perceptron residual recurrence_v2", "binarise=true"},
        {"constant_output", "kept", "tanh_stack recurrence_v1 attention", "keep=0"},
        {"double_softmax", "squashed", "perceptron recurrence_v2 attention", "squash=true"},
        {"accidental_broadcast", "weighted", "tanh_stack residual recurrence_v1", "weights=ones[16,1]"},
        {"integer_overflow", "scored", "perceptron residual attention", "points", 128, 255},
        {"hidden_non_finite", "cooled", "tanh_stack recurrence_v2 attention", "temperature=0"},
    };
    for (const struct silent_fault *fault = faults; fault < faults + ARRAY_SIZE(faults); fault++) {
        for (size_t i = 0; i < ARRAY_SIZE(networks); i++) {
            if (!strstr(fault->networks, networks[i])) continue;
            json_t *first = json_at(check_network(networks[i], fault, 1), "0.findings.0");
            if (strcmp(text_at(first, "finding"), fault->finding) != 0 ||
                !strstr(text_at(first, "node"), fault->node)) {
                check_failed(__FILE__, __LINE__, "%s in %s: found %s at %s: %s", fault->finding, networks[i],
                             text_at(first, "finding"), text_at(first, "node"), text_at(first, "evidence"));
            }
        }
    }
}

// Small graphs

// The loss is |x w|^2 / 2 with x the unit matrix, so the gradient is w, and each update takes `rate` of it away.
#define DESCENT                                                                               \
    "w = VariableV2(dtype=float32, shape=(2,1))  init = Assign(w, float32[2,1]{3.0,4})  x = " \
    "Placeholder(dtype=float32) "                                                             \
    "rate = Placeholder(dtype=float32)  y = MatMul(x, w)  loss = L2Loss(y) "                  \
    "train = ApplyGradientDescent(w, rate, MatMul(x, y, transpose_a=true))"
#define DESCEND(action, rate)                                                                                         \
    action, scratch_model("descent.pb", DESCENT), "--init", "init", "--target", "train", "--fetch", "loss", "--feed", \
        "x=[[1,0],[0,1]]", "--feed", rate

static void the_figures_are_those_of_the_last_run(void **state) {
    (void)state;
    json_t *replies = gdbg_json(0, WORDS(DESCEND("check", "rate=0.5"), "--runs", "3"), NULL);
    assert_json(replies, "0.loss.values", "[12.5, 3.125, 0.78125]");
    assert_json(replies, "0.variables", "[{'name': 'w', 'gradient_norm': 1.25, 'update_ratio': 0.5}]");
    struct outcome outcome = program_run(WORDS(DESCEND("check", "rate=0.5"), "--runs", "3"), NULL);
    assert_contains(outcome.out, "Nothing found in runs 1 to 3.");
    assert_contains(outcome.out, "12.5 at first");
}

static void a_rate_that_is_too_high_or_zero_is_found(void **state) {
    (void)state;
    json_t *replies = gdbg_json(1, WORDS(DESCEND("check", "rate=11")), NULL);
    assert_json(replies, "0.findings.0.finding", "'exploding'");
    assert_json(replies, "0.findings.0.node", "'w'");
    assert_json(replies, "0.findings.1.finding", "'non_finite'");
    assert_json(replies, "0.runs", "20"); // 12.5 * 100^19 is the first loss past float32's range
    assert_json(gdbg_json(1, WORDS(DESCEND("check", "rate=0")), NULL), "0.findings.0.finding", "'no_update'");
}

static void the_command_leaves_the_debugger_where_it_was(void **state) {
    (void)state;
    json_t *replies = gdbg_json(0, WORDS(DESCEND("run", "rate=0.5")),
                                WORDS("run", "check -t 6", "break loss", "run", "check", "cont"));
    assert_json(replies, "1.runs", "6");
    assert_json(replies, "3.run", "2");
    assert_json(replies, "4.runs", "200");
    assert_json(replies, "5.fetches.0.value", "3.125");
    replies = gdbg_json(0, WORDS(DESCEND("check", "rate=0.5"), "--runs", "2"), WORDS("eval `y:0`"));
    assert_json(replies, "0.value", "[[1.5], [2]]");
}

static void a_run_that_fails_is_the_answer(void **state) {
    (void)state;
    const char *model = scratch_model("gather.pb", "i = Placeholder(dtype=int32)  y = GatherV2([1.0,2], i, 0)");
    const char *feeds = scratch_feeds("i", "[0,1,5]");
    json_t *replies = gdbg_json(3, WORDS("check", model, "--fetch", "y", "--feeds", feeds, "--minibatch", "1"), NULL);
    assert_json(replies, "0.error.node", "'y'");
    assert_json(replies, "0.runs", "2");
}

#define ONNX_LAYER "opset 18  x = Input(float32[4,2])  h = MatMul(x, float32[2,2]{1.0,-2,3,0.5}) "
#define ROWS "x=[[1,0.5],[0.25,2],[-1,1],[2,-0.5]]"

static json_t *check_onnx(const char *text, const char *feed, int status) {
    return json_at(gdbg_json(status, WORDS("check", scratch_model("model.onnx", text), "--feed", feed), NULL), "0");
}

static void expect_finding(const char *text, const char *feed, const char *finding, const char *node) {
    json_t *reply = check_onnx(text, feed, 1);
    assert_string_equal(text_at(reply, "findings.0.finding"), finding);
    assert_string_equal(text_at(reply, "findings.0.node"), node);
}

static void onnx_models_are_judged_in_inference(void **state) {
    (void)state;
    assert_json(check_onnx(ONNX_LAYER "y = Softmax(h)  return y", ROWS, 0), "findings", "[]");
    expect_finding(ONNX_LAYER "p = Softmax(h)  y = LogSoftmax(p)  return y", ROWS, "double_softmax", "p");
    expect_finding(ONNX_LAYER "y = Softmax(MatMul(h, float32[2,1]{1.0,2}))  return y", ROWS, "constant_output", "y");
    expect_finding(ONNX_LAYER "z = Mul(h, 0.0)  y = Sigmoid(z)  return y", ROWS, "constant_output", "z");
    expect_finding(ONNX_LAYER "y = Softmax(h)  return y", "x=[[255,9],[40,200],[180,90],[120,77]]", "unscaled_input",
                   "x");
    expect_finding(ONNX_LAYER "e = Exp(Mul(h, 50.0))  y = ArgMax(Div(e, e), axis=1)  return y", ROWS,
                   "hidden_non_finite", "e");
    expect_finding("opset 18  x = Input(int32[2])  y = ReduceSum(x)  return y", "x=[2000000000,2000000000]",
                   "integer_overflow", "y");
    expect_finding("opset 18  x = Input(float32[2])  y = Cast(x, to=uint8)  return y", "x=[3,256]", "integer_overflow",
                   "y");
}

static void operands_that_are_expanded_first_are_crossed_all_the_same(void **state) {
    (void)state;
    const char *model = scratch_model(
        "mse.onnx", ONNX_LAYER "t = Input(float32[4])  p = MatMul(h, float32[2,1]{1,2}) "
                               "error = Sub(Expand(p, [4,4]), Expand(t, [4,4]))  y = ReduceMean(Abs(error))  return y");
    json_t *replies = gdbg_json(1, WORDS("check", model, "--feed", ROWS, "--feed", "t=[1,2,3,4]"), NULL);
    assert_json(replies, "0.findings.0.node", "'error'");
    assert_contains(text_at(replies, "0.findings.0.evidence"), "[4,1] and [4] gives [4,4]");
}

// The state doubles in each of 16 passes, and gains 1: it ends as 2^16 - 1.
static void a_recurrence_within_one_node_explodes_too(void **state) {
    (void)state;
    json_t *reply = check_onnx(
        "opset 18  x = Input(float32[16,1,1]) "
        "y = RNN(x, float32[1,1,1]{1}, float32[1,1,1]{2}, hidden_size=1, activations=['Relu'], outputs=1)  return y",
        "x=ones", 1);
    assert_json(reply, "findings.0.finding", "'exploding'");
    assert_contains(text_at(reply, "findings.0.evidence"), "from 1 to 6.55e+04 in 16 passes");
}

static void a_counter_wraps_round_in_a_run_that_is_not_examined(void **state) {
    (void)state;
    const char *model =
        scratch_model("counter.pb", "n = VarHandleOp(dtype=int32, shape=(), shared_name='n')  init = "
                                    "AssignVariableOp(n, 0)  count = AssignAddVariableOp(n, 500000000)");
    json_t *replies = gdbg_json(1, WORDS("check", model, "--init", "init", "--target", "count"), NULL);
    assert_json(replies, "0.findings.0.node", "'count'");
    assert_json(replies, "0.findings.0.run", "5");
}

static void what_may_be_meant_is_no_finding(void **state) {
    (void)state;
    json_t *reply =
        check_onnx(ONNX_LAYER "s = MatMul(h, float32[2,1]{1.0,2})  y = Sub(s, Squeeze(s))  return y", ROWS, 0);
    assert_json(reply, "notes", "[]");
    reply = check_onnx(ONNX_LAYER "y = Softmax(Add(h, [0.0,-inf]))  z = Neg(h)  return y, z", ROWS, 0);
    assert_json(reply, "findings", "[]");
    reply = check_onnx("opset 18  x = Input(int32[2])  y = Mod(Mul(x, int32[1]{1103515245}), int32[1]{97})  return y",
                       "x=[5,6]", 0);
    assert_json(reply, "notes.0.finding", "'integer_overflow'");
    reply = check_onnx(ONNX_LAYER "z = Mul(h, 0.0)  return z", "x=random", 0);
    assert_json(reply, "notes.0.finding", "'constant_output'");
}

static void an_output_that_varies_only_by_rounding_is_constant(void **state) {
    (void)state;
    expect_finding(ONNX_LAYER "n = LayerNormalization(MatMul(h, float32[2,3]{0.3,1,-2,0.7,0.1,3}), float32[3]{1,1,1}) "
                              "y = ReduceMean(n, [1])  return y",
                   ROWS, "constant_output", "y");
    json_t *reply = check_onnx(ONNX_LAYER "y = Add(Mul(h, 1e-7), [1.0,1])  return y", ROWS, 1);
    assert_contains(text_at(reply, "findings.0.evidence"), "(to within rounding)");
    check_onnx(ONNX_LAYER "y = Add(h, [0.0,-1e9])  return y", ROWS, 0);
}

static void crossed_rows_are_judged_by_what_becomes_of_them(void **state) {
    (void)state;
    json_t *reply = check_onnx("opset 18  x = Input(float32[4,2])  z = Sin(x)  "
                               "squares = Add(ReduceSumSquare(x, [1]), ReduceSumSquare(z, [1], keepdims=0))  "
                               "y = Sub(squares, Mul(MatMul(x, Transpose(z)), 2.0))  return y",
                               ROWS, 0);
    assert_json(reply, "notes", "[]");
    expect_finding(ONNX_LAYER
                   "rewards = Unsqueeze(ReduceMax(x, [1], keepdims=0), [1])  "
                   "weighed = Mul(ReduceMin(h, [1], keepdims=0), rewards)  y = ReduceMean(weighed)  return y",
                   ROWS, "accidental_broadcast", "weighed");
}

static void a_mask_that_leaves_one_key_is_no_saturation(void **state) {
    (void)state;
#define ATTEND(scores)                                                                  \
    ONNX_LAYER "s = MatMul(h, float32[2,4]{1,2,3,4,4,3,2,1})  p = Softmax(" scores ") " \
               "y = Add(MatMul(p, float32[4,2]{1,2,3,4,5,6,7,8}), h)  return y"
    check_onnx(ATTEND("Add(s, [0.0,-1e9,-1e9,-1e9])"), ROWS, 0);
    expect_finding(ATTEND("Mul(s, 50.0)"), ROWS, "saturated", "p");
}

static void a_sum_of_any_number_of_terms_is_judged_whole(void **state) {
    (void)state;
    const char *model = scratch_model("sum.pb", "x = Placeholder(dtype=uint8)  one = AddN(x)  three = AddN(one, x, x)");
    gdbg_json(0, WORDS("check", model, "--fetch", "one", "--feed", "x=[1,200]"), NULL);
    json_t *replies = gdbg_json(1, WORDS("check", model, "--fetch", "three", "--feed", "x=[1,100]"), NULL);
    assert_contains(text_at(replies, "0.findings.0.evidence"), "it is 300.");
}

// Each model adds or multiplies the elements of x in some way. The first feed makes 3e9 of that, and the second fits.
static void any_op_that_accumulates_may_wrap_round(void **state) {
    (void)state;
    const char *const terms = "x=[1500000000,7,1500000000]", *const few_terms = "x=[1500000000,1500000000,7]";
    const struct {
        const char *op, *wraps, *fits;
    } cases[] = {
        {"UnsortedSegmentSum(x, [0,1,0], 2)", terms, few_terms},
        {"SegmentSum(x, [0,1,1])", "x=[7,1500000000,1500000000]", few_terms},
        {"ScatterNd(int32[3,1]{0,1,0}, x, [2])", terms, few_terms},
        {"TensorScatterAdd([0,0], int32[3,1]{0,1,0}, x)", terms, few_terms},
        {"Bincount([0,1,0], 2, x)", terms, few_terms},
        {"Cumsum(x, 0)", "x=[1500000000,1500000000,-1500000000]", "x=[1500000000,-1500000000,1500000000]"},
        {"Cumprod(x, 0)", "x=[100000,30000,0]", "x=[100000,0,30000]"},
        {"BatchMatMulV2(Reshape(x, [1,1,3]), int32[1,3,1]{1,0,1})", terms, few_terms},
        {"Einsum(x, [1,0,1], equation='i,i->')", terms, few_terms},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        char text[160];
        snprintf(text, sizeof text, "x = Placeholder(dtype=int32, shape=(3))  y = %s", cases[i].op);
        const char *model = scratch_model("accumulates.pb", text);
        json_t *replies = gdbg_json(1, WORDS("check", model, "--fetch", "y", "--feed", cases[i].wraps), NULL);
        assert_json(replies, "0.findings.0.node", "'y'");
        assert_contains(text_at(replies, "0.findings.0.evidence"), "it is 3000000000.");
        gdbg_json(0, WORDS("check", model, "--fetch", "y", "--feed", cases[i].fits), NULL);
    }
    expect_finding("opset 18  x = Input(int32[2])  y = ReduceSumSquare(x)  return y", "x=[40000,40000]",
                   "integer_overflow", "y");
}

static void arithmetic_on_a_counter_wraps_round(void **state) {
    (void)state;
    const char *model = scratch_model("seen.pb", "n = VariableV2(dtype=int32, shape=())  init = Assign(n, 0) "
                                                 "seen = Mul(AssignAdd(n, 1), 500000000)");
    json_t *replies = gdbg_json(1, WORDS("check", model, "--init", "init", "--fetch", "seen"), NULL);
    assert_json(replies, "0.findings.0.node", "'seen'");
    assert_json(replies, "0.findings.0.run", "5");
    assert_contains(text_at(replies, "0.findings.0.evidence"), "it is 2500000000.");
    json_t *reply = check_onnx("opset 18  x = Input(int64[1])  y = Mul(x, x)  return y", "x=[4000000001]", 1);
    assert_contains(text_at(reply, "findings.0.evidence"), "-9.223e+18 to 9.223e+18: it is 1.6e+19.");
}

// `text` makes the `loss` and the `gradient` of `w` from `x`, its targets `t`, and h = x w.
static json_t *check_training(const char *weights, const char *text, const char *targets, const char *rate,
                              int status) {
    char whole[1024];
    snprintf(whole, sizeof whole,
             "w = VariableV2(dtype=float32, shape=(2,1))  init = Assign(w, float32[2,1]{%s}) "
             "x = Placeholder(dtype=float32)  t = Placeholder(dtype=float32)  h = MatMul(x, w)  %s "
             "train = ApplyGradientDescent(w, %s, gradient)",
             weights, text, rate);
    return json_at(
        gdbg_json(status,
                  WORDS("check", scratch_model("training.pb", whole), "--init", "init", "--target", "train", "--fetch",
                        "loss", "--feed", "x=[[1,0],[0,1],[1,1],[-1,1]]", "--feed", targets, "--runs", "24"),
                  NULL),
        "0");
}
#define REGRESSION "e = Sub(h, t)  loss = L2Loss(e)  gradient = MatMul(x, e, transpose_a=true)"

static void the_targets_say_how_well_a_model_does(void **state) {
    (void)state;
    // The residual is at right angles to both columns of x, so w starts all but at its optimum: a good one, then a poor
    // one.
    assert_json(check_training("1.001,2", REGRESSION, "t=[[1.1],[2.1],[2.9],[1]]", "0.1", 0), "notes", "[]");
    json_t *reply = check_training("0.001,0", REGRESSION, "t=[[1],[1],[-1],[0]]", "0.1", 0);
    assert_json(reply, "notes.0.finding", "'flat_loss'");
    reply = check_training("10,30",
                           "p = Sigmoid(h)  e = Sub(p, t)  loss = L2Loss(e)  "
                           "gradient = MatMul(x, SigmoidGrad(p, e), transpose_a=true)",
                           "t=[[20],[30],[40],[50]]", "0.1", 1);
    assert_json(reply, "findings.0.finding", "'saturated'");
    assert_contains(text_at(reply, "findings.0.remedy"), "The targets go past 1");
}

static void layers_may_grow_to_reach_large_targets(void **state) {
    (void)state;
#define GROWING                                                                                                 \
    "k = Const(value=float32[1,1]{20}, dtype=float32)  e = Sub(MatMul(MatMul(MatMul(h, k), k), k), t)  loss = " \
    "L2Loss(e) "                                                                                                \
    "gradient = MatMul(x, Mul(e, 8000.0), transpose_a=true)"
    check_training("1,2", GROWING, "t=[[9000],[15000],[24000],[6000]]", "1e-9", 0);
    assert_json(check_training("1,2", GROWING, "t=[[1],[2],[3],[1]]", "1e-9", 1), "findings.0.finding", "'exploding'");
}

// `w` is trained as ever, beside a second layer, s = x c, which `text` makes into a `term` of the loss.
static json_t *check_second_layer(const char *text, const char *rate, int status) {
    char whole[1024];
    snprintf(whole, sizeof whole,
             "w = VariableV2(dtype=float32, shape=(2,1))  c = VariableV2(dtype=float32, shape=(2,2)) "
             "set_w = Assign(w, float32[2,1]{3,4})  set_c = Assign(c, float32[2,2]{1,-1,2,3})  x = "
             "Placeholder(dtype=float32) "
             "h = MatMul(x, w)  s = MatMul(x, c)  train = ApplyGradientDescent(w, %s, MatMul(x, h, transpose_a=true)) "
             "%s  loss = AddV2(L2Loss(h), term)",
             rate, text);
    return json_at(
        gdbg_json(status,
                  WORDS("check", scratch_model("second.pb", whole), "--init", "set_w", "--init", "set_c", "--target",
                        "train", "--target", "also", "--fetch", "loss", "--feed", ROWS, "--runs", "6"),
                  NULL),
        "0");
}
#define BINNED "bins = FloorDiv(s, 0.5)  term = L2Loss(MatMul(bins, w)) "
#define NOT_TAUGHT " also = ApplyGradientDescent(c, 0.1, MatMul(x, Mul(s, 0.0), transpose_a=true))"

static void weights_that_get_no_gradient_may_need_none(void **state) {
    (void)state;
    assert_json(check_second_layer(BINNED "also = NoOp()", "0.1", 1), "findings.0.node", "'bins'");
    check_second_layer(BINNED "also = AssignAdd(c, Mul(Mean(x, [0,1]), float32[2,2]{0.1,0,0,0.1}))", "0.1", 0);
    assert_json(check_second_layer("term = L2Loss(Mul(s, 0.0))" NOT_TAUGHT, "0.1", 1), "findings.0.node", "'c'");
    assert_json(check_second_layer("term = L2Loss(Mul(s, 0.0))" NOT_TAUGHT, "0.0", 0), "notes.0.node", "'c'");
    assert_json(check_second_layer("term = Mul(L2Loss(s), 0.0)" NOT_TAUGHT, "0.1", 0), "notes.0.node", "'c'");
}

static void a_dump_is_judged_as_far_as_one_run_goes(void **state) {
    (void)state;
    const char *root = scratch_path("dump");
    gdbg_json(0,
              WORDS("run", "tests/diagnosis/networks/tanh_stack.pb", "--init", "init", "--target", "train", "--fetch",
                    "loss", "--feeds", write_examples(1, 0), "--feed", "weights=ones[16,1]", "--feed", "squash=true",
                    "--dump-root", root, "--keep-dumps"),
              WORDS("run"));
    json_t *replies = gdbg_json(0, WORDS("inspect", root), WORDS("check"));
    assert_json(replies, "0.findings.0.node", "'weighted'");
    assert_json(replies, "0.findings.1.finding", "'double_softmax'");
    assert_json(replies, "0.findings.2", NULL);
    assert_true(number_at(replies, "0.variables.0.gradient_norm") > 0);
    assert_json(replies, "0.variables.0.update_ratio", NULL);
}

static void write_step(const char *name, const char *first, const char *second) {
    const char *const arrays[][2] = {{"x", "float32[2,2]{1.0,0,0,1}"}, {"a", first}, {"b", second}};
    SCOPED(named_tensors) feeds = {0};
    for (size_t i = 0; i < ARRAY_SIZE(arrays); i++) {
        AUTO(gdbg_tensor) tensor = tensor_of(arrays[i][1]);
        assert_ok(named_tensors_add(&feeds, arrays[i][0], tensor));
    }
    assert_ok(npz_write(scratch_path(name), &feeds));
}

// Rounding leaves x a as the unit matrix, so the gradient of b is 2 b, and that of a is 0.
static void a_capture_may_list_weights_that_are_inputs(void **state) {
    (void)state;
    static const char model[] =
        "opset 18  x = Input(float32[2,2])  a = Input(float32[2,2])  b = Input(float32[2,1])  code = Round(MatMul(x, "
        "a)) "
        "y = MatMul(code, b)  loss = ReduceSumSquare(y, keepdims=0)  db = Mul(MatMul(Transpose(code), y), 2.0) "
        "da = Mul(a, 0.0)  return loss, da, db";
    static const char index[] =
        "{\"format\": \"gdbg capture\", \"version\": 1, \"model\": \"model.onnx\", \"loss\": \"loss\", \"fetches\": "
        "[\"loss\", \"da\", \"db\"], \"parameters\": [{\"name\": \"encoder\", \"value\": \"a\", \"gradient\": \"da\"}, "
        "{\"name\": \"head\", \"value\": \"b\", \"gradient\": \"db\"}], \"runs\": [{\"step\": 7, \"feeds\": "
        "\"7.npz\"}, "
        "{\"step\": 8, \"feeds\": \"8.npz\"}]}";
    assert_ok(folder_create(scratch_path("capture"), 0700));
    scratch_model("capture/model.onnx", model);
    scratch_file("capture/capture.json", index);
    write_step("capture/7.npz", "float32[2,2]{1.1,0,0,0.9}", "float32[2,1]{6.0,8}");
    write_step("capture/8.npz", "float32[2,2]{1.1,0,0,0.9}", "float32[2,1]{3.0,4}");
    json_t *replies = gdbg_json(1, WORDS("check", scratch_path("capture")), NULL);
    assert_json(replies, "0.findings.0.finding", "'no_gradient'");
    assert_json(replies, "0.findings.0.node", "'code'");
    assert_json(replies, "0.findings.0.step", "7");
    assert_json(replies, "0.loss.values", "[100, 25]");
    assert_json(replies, "0.variables.1", "{'name': 'head', 'gradient_norm': 10.0, 'update_ratio': 0.5}");
}

static json_t *check_loop_faults(const char *faults, int status) {
    char index[512];
    snprintf(index, sizeof index,
             "{\"format\": \"gdbg capture\", \"version\": 1, \"model\": \"model.onnx\", \"loop_faults\": %s, "
             "\"runs\": [{\"feeds\": \"1.npz\"}]}",
             faults);
    scratch_file("looped/capture.json", index);
    return gdbg_json(status, WORDS("check", scratch_path("looped")), NULL);
}

#define LOOP_FAULT(kind, tensor, rest) \
    "[{\"finding\": \"" kind "\", \"tensor\": \"" tensor "\", \"evidence\": \"100%s\", \"remedy\": \"R\"" rest "}]"

static void a_capture_may_tell_of_faults_in_its_loop(void **state) {
    (void)state;
    assert_ok(folder_create(scratch_path("looped"), 0700));
    scratch_model("looped/model.onnx", "opset 18  x = Input(float32[2,2])  a = Input(float32[2,2]) "
                                       "b = Input(float32[2,1])  y = MatMul(MatMul(x, a), b)  return y");
    write_step("looped/1.npz", "float32[2,2]{1.1,0,0,0.9}", "float32[2,1]{6.0,8}");
    json_t *replies = check_loop_faults(LOOP_FAULT("stale_gradient", "b", ""), 1);
    assert_json(replies, "0.findings.0.finding", "'stale_gradient'");
    assert_json(replies, "0.findings.0.node", "'b'");
    assert_json(replies, "0.findings.0.evidence", "'100%s'");
    replies = check_loop_faults(LOOP_FAULT("no_update", "a", ", \"is_note\": true"), 0);
    assert_json(replies, "0.notes.0.finding", "'no_update'");
    assert_json(check_loop_faults(LOOP_FAULT("of_a_later_release", "a", ""), 0), "0.notes", "[]");
    check_loop_faults(LOOP_FAULT("no_update", "missing", ""), 2);
    check_loop_faults(LOOP_FAULT("no_update", "a", ", \"is_note\": 1"), 2);
    check_loop_faults("[{\"finding\": \"no_update\"}]", 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(healthy_networks_get_no_finding_and_a_row_for_each_variable),
        cmocka_unit_test(each_planted_fault_is_found_first),
        cmocka_unit_test(the_figures_are_those_of_the_last_run),
        cmocka_unit_test(a_rate_that_is_too_high_or_zero_is_found),
        cmocka_unit_test(the_command_leaves_the_debugger_where_it_was),
        cmocka_unit_test(a_run_that_fails_is_the_answer),
        cmocka_unit_test(onnx_models_are_judged_in_inference),
        cmocka_unit_test(operands_that_are_expanded_first_are_crossed_all_the_same),
        cmocka_unit_test(a_recurrence_within_one_node_explodes_too),
        cmocka_unit_test(a_counter_wraps_round_in_a_run_that_is_not_examined),
        cmocka_unit_test(what_may_be_meant_is_no_finding),
        cmocka_unit_test(an_output_that_varies_only_by_rounding_is_constant),
        cmocka_unit_test(crossed_rows_are_judged_by_what_becomes_of_them),
        cmocka_unit_test(a_mask_that_leaves_one_key_is_no_saturation),
        cmocka_unit_test(a_sum_of_any_number_of_terms_is_judged_whole),
        cmocka_unit_test(any_op_that_accumulates_may_wrap_round),
        cmocka_unit_test(arithmetic_on_a_counter_wraps_round),
        cmocka_unit_test(the_targets_say_how_well_a_model_does),
        cmocka_unit_test(layers_may_grow_to_reach_large_targets),
        cmocka_unit_test(weights_that_get_no_gradient_may_need_none),
        cmocka_unit_test(a_dump_is_judged_as_far_as_one_run_goes),
        cmocka_unit_test(a_capture_may_list_weights_that_are_inputs),
        cmocka_unit_test(a_capture_may_tell_of_faults_in_its_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
