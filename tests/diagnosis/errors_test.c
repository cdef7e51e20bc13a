// What the error of a run says of its cause.
#include "tests/support/program.h"

#include "base/text.h"

#define INPUTS "x = Placeholder(dtype=float32)  y = Placeholder(dtype=float32) "

// The error of a plain run of a graph whose fetch is `out`.
#define error_of(text, ...)                                                                                        \
    json_at(gdbg_json(3, WORDS("run", scratch_model("model.pb", text), "--fetch", "out", __VA_ARGS__), NULL), "0." \
                                                                                                              "error")

static const char *message_of(const json_t *error) { return json_string_value(json_at(error, "message")); }

static void a_shape_error_names_the_op_that_made_the_odd_dimension(void **state) {
    (void)state;
    static const struct {
        const char *graph, *x, *y;
    } cases[] = {
        {"odd = Reshape(x, [-1,2])  out = SoftmaxCrossEntropyWithLogits(Relu(odd), y)", "x=ones[3,4]", "y=ones[3,2]"},
        {"odd = Reshape(x, [-1,2])  flat = Reshape(MatMul(odd, float32[2,5]{1}), [-1,5])  out = Mul(y, flat)",
         "x=ones[3,4]", "y=ones[3,5]"},
        {"odd = Reshape(x, [3,-1])  same = Reshape(odd, Shape(odd))  out = MatMul(same, float32[5,2]{1})",
         "x=ones[3,2,2]", "y=0"},
        {"odd = ConcatV2(x, x, 0)  out = Sub(Sum(odd, 1), y)", "x=ones[3,4]", "y=ones[3]"},
        {"odd = Transpose(x, [1,0])  out = Sub(Sum(odd, 1), y)", "x=ones[3,4]", "y=ones[3]"},
        {"odd = Sum(x, 0)  out = Sub(Neg(odd), y)", "x=ones[3,4]", "y=ones[3]"},
        {"odd = MaxPool(x, ksize=[1,2,2,1], strides=[1,2,2,1], padding='VALID')  out = Reshape(Relu(odd), [-1,16])",
         "x=ones[1,7,7,1]", "y=0"},
        {"odd = Fill([32,4], 0.0)  out = ConcatV2(Tanh(odd), x, 1)", "x=ones[3,4]", "y=0"},
        {"odd = ExpandDims(y, 1)  out = SparseSoftmaxCrossEntropyWithLogits(x, Cast(odd, DstT=int32))", "x=ones[3,4]",
         "y=ones[3]"},
        {"function f(a: float32, b: float32) sum = AddV2(a, b) return sum "
         "odd = Tile(x, [2])  out = PartitionedCall(odd, y, f='f')",
         "x=ones[3]", "y=ones[3]"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        SCOPED(text) graph = {0};
        text_printf(&graph, INPUTS "%s", cases[i].graph);
        assert_json(error_of(graph.data, "--feed", cases[i].x, "--feed", cases[i].y), "origin", "'odd'");
    }
}

static void a_part_of_a_shape_leads_to_its_own_axis(void **state) {
    (void)state;
    const char *model = scratch_model("model.onnx", "opset 18  x = Input(float32[3,2])  odd = Concat(x, x, axis=1)"
                                                    "ones = ConstantOfShape(Shape(odd, start=1))"
                                                    "out = Add(ones, [1.0,2,3])  return out");
    assert_json(gdbg_json(3, WORDS("run", model), NULL), "0.error.origin", "'odd'");
}

static void both_shapes_are_traced(void **state) {
    (void)state;
    const char *graph = INPUTS "w = VariableV2(dtype=float32, shape=(3,2))  init = Assign(w, float32[3,2]{1})"
                               "scaled = Mul(x, 2.0)  out = MatMul(scaled, w)";
    const json_t *error = error_of(graph, "--init", "init", "--feed", "x=ones[5,4]");
    assert_json(error, "origin", "'x'");
    assert_contains(message_of(error), "The 4 in [5,4] of 'scaled' comes from 'x', which was fed [5,4].");
    assert_contains(message_of(error), "The 3 in [3,2] of 'w' comes from the variable 'w'");
}

static void of_two_batches_the_one_that_other_feeds_lack_is_odd(void **state) {
    (void)state;
    const char *graph = INPUTS "z = Placeholder(dtype=float32)  out = AddV2(Sub(x, y), Sum(z, 0), ^z)";
    assert_json(error_of(graph, "--feed", "x=ones[4]", "--feed", "y=ones[3]", "--feed", "z=ones[3]"), "origin", "'x'");
    assert_json(error_of(graph, "--feed", "x=ones[4]", "--feed", "y=ones[3]", "--feed", "z=ones[4]"), "origin", "'y'");
}

static void a_bad_index_or_record_is_no_shape_error(void **state) {
    (void)state;
    assert_json(error_of(INPUTS "ids = [0,1,2,4,4]  out = Gather(x, ids)", "--feed", "x=ones[3]"), "origin", "'ids'");
    assert_json(error_of("out = DecodeCSV(string[1]{'1,'}, float32[0]{}, float32[0]{})", "--runs", "1"), "origin",
                NULL);
}

static void a_bad_index_is_traced_to_its_row(void **state) {
    (void)state;
    const char *graph = "ids = Placeholder(dtype=int32, shape=(-1))  shifted = AddV2(ids, 1)"
                        "out = Gather(float32[4]{1}, Reshape(shifted, [-1]))";
    const json_t *error =
        error_of(graph, "--feeds", scratch_feeds("ids", "[0,1,2,0,1,3,2,2]"), "--minibatch", "2", "--runs", "4");
    assert_json(error, "origin", "'shifted'");
    assert_json(error, "run", "3");
    assert_json(error, "rows", "[5]");
    assert_contains(message_of(error), "shifted:0[1] = 4 (AddV2): with the constant 1.");
    assert_contains(message_of(error), "ids:0[1] = 3 (fed). See row 5 of the feeds.");
}

static void a_bad_index_is_traced_to_a_tables_default(void **state) {
    (void)state;
    const json_t *error = error_of("t = HashTableV2(key_dtype=string, value_dtype=int64)"
                                   "fill = InitializeTableV2(t, string[1]{'cat'}, int64[1]{0})"
                                   "ids = LookupTableFindV2(t, string[2]{'cat','dog'}, int64{-1})"
                                   "out = Gather(float32[4]{1}, ids)",
                                   "--init", "fill");
    assert_json(error, "origin", "'ids'");
    assert_contains(message_of(error), "the table's default");
    assert_contains(message_of(error), "\"dog\"");
}

// `grown` gets an element in each run, and no longer fits in the third.
static void a_later_run_is_traced_and_stays_paused(void **state) {
    (void)state;
    const char *graph = "n = VariableV2(dtype=int32, shape=(1))  init = Assign(n, [0])"
                        "grown = Fill(Maximum(Sub(AssignAdd(n, [1]), [1]), [1]), 1.0)  out = AddV2(grown, [1.0,2,3])";
    assert_json(error_of(graph, "--init", "init", "--runs", "5"), "origin", "'grown'");
    json_t *replies = gdbg_json(3, WORDS("run", scratch_model("model.pb", graph), "--fetch", "out", "--init", "init"),
                                WORDS("run -t 5", "why", "inject grown [5]", "cont"));
    assert_json(replies, "1.error.origin", "'grown'");
    assert_json(replies, "3.run", "3");
    assert_json(replies, "3.fetches.0.value", "[6,7,8]");
}

static void all_missing_feeds_are_listed(void **state) {
    (void)state;
    const char *message =
        message_of(error_of("a = Placeholder(dtype=float32, shape=(-1,3))  b = Placeholder(dtype=float32)"
                            "c = Placeholder(dtype=int64, shape=(3))  out = AddN(a, b, Cast(c, DstT=float32))",
                            "--feed", "b=1"));
    assert_contains(message, "'a' (float32 [?,3]), 'c' (int64 [3])");
    assert_contains(message, "`--feed a=VALUE --feed c=VALUE`");
}

static void what_is_not_initialised_names_its_initialiser(void **state) {
    (void)state;
    const json_t *error = error_of("a = VariableV2(dtype=float32, shape=())  set_a = Assign(a, 1.0)"
                                   "b = VariableV2(dtype=float32, shape=())  set_b = Assign(b, 1.0)"
                                   "c = VariableV2(dtype=float32, shape=())  set_c = Assign(c, 1.0)"
                                   "all = NoOp(^set_a, ^set_b, ^set_c)  out = AddV2(AddV2(a, b), c)",
                                   "--init", "set_a");
    assert_json(error, "origin", "'b'");
    assert_contains(message_of(error), "Its initialiser is set_b. Run that first with `--init all`");
    assert_contains(message_of(error), "not initialised: 'c'");
    error = error_of(
        "t = HashTableV2(key_dtype=int64, value_dtype=float32)  fill = InitializeTableV2(t, int64[1]{1}, [2.0])"
        "out = LookupTableFindV2(t, int64[1]{1}, 0.0)",
        "--runs", "1");
    assert_contains(message_of(error), "`--init fill`");
}

static void an_unknown_name_is_not_found_and_gets_near_ones(void **state) {
    (void)state;
    const char *model = scratch_model("model.pb", "result = Neg(1.0)");
    assert_json(gdbg_json(2, WORDS("why", model, "--fetch", "import/result:0"), NULL), "0.error.node",
                "'import/result'");
    json_t *replies = gdbg_json(2, WORDS("run", model), WORDS("ni reslut", "ni unheard_of"));
    assert_json(replies, "0.error.code", "'NotFound'");
    assert_json(replies, "0.error.node", "'reslut'");
    assert_json(replies, "0.error.suggestions", "['result']");
    assert_json(replies, "1.error.suggestions", NULL);
}

static void a_hang_says_what_to_do(void **state) {
    (void)state;
    const char *graph = "q = FIFOQueueV2(component_types=[float32], shapes=[()], capacity=2)  close = QueueCloseV2(q)"
                        "put = QueueEnqueueV2(q, 1.0)  out = QueueDequeueV2(q, component_types=[float32])";
    assert_contains(message_of(error_of(graph, "--runs", "1")), "`--feed out:0=VALUE`");
    const char *meta = scratch_meta_graph("model.meta", graph, WORDS("q close put"));
    const json_t *error =
        json_at(gdbg_json(3, WORDS("why", meta, "--fetch", "out", "--no-queue-runners"), NULL), "0.error");
    assert_json(error, "code", "'Deadlock'");
    assert_contains(message_of(error), "start_queue_runners");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shape_error_names_the_op_that_made_the_odd_dimension),
        cmocka_unit_test(a_part_of_a_shape_leads_to_its_own_axis),
        cmocka_unit_test(both_shapes_are_traced),
        cmocka_unit_test(of_two_batches_the_one_that_other_feeds_lack_is_odd),
        cmocka_unit_test(a_bad_index_or_record_is_no_shape_error),
        cmocka_unit_test(a_bad_index_is_traced_to_its_row),
        cmocka_unit_test(a_bad_index_is_traced_to_a_tables_default),
        cmocka_unit_test(a_later_run_is_traced_and_stays_paused),
        cmocka_unit_test(all_missing_feeds_are_listed),
        cmocka_unit_test(what_is_not_initialised_names_its_initialiser),
        cmocka_unit_test(an_unknown_name_is_not_found_and_gets_near_ones),
        cmocka_unit_test(a_hang_says_what_to_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
