// `why` and `gdbg why` on runs of our own.
#include "tests/support/program.h"

#include "base/text.h"

#define MODEL(action, text) action, scratch_model("model.pb", text), "--fetch", "out"

// The answer of `gdbg why` on a graph whose fetch is `out`.
#define explain(text, ...) json_at(gdbg_json(1, WORDS(MODEL("why", text), __VA_ARGS__), NULL), "0")
#define explain_once(text) explain(text, "--runs", "1")

static void assert_says(const json_t *answer, const char *path, const char *words) {
    assert_non_null(json_string_value(json_at(answer, path)));
    assert_contains(json_string_value(json_at(answer, path)), words);
}

static void the_answer_has_the_node_element_operands_and_path(void **state) {
    (void)state;
    json_t *answer = explain("x = Placeholder(dtype=float32)  ratio = RealDiv(x, [1.0,0,0])  twice = Mul(ratio, 2.0)"
                             "out = Sum(twice, [0,1])",
                             "--feed", "x=[[1,1,1],[1,0,0]]");
    assert_json(answer, "run", "1");
    assert_json(answer, "node", "'ratio'");
    assert_json(answer, "op", "'RealDiv'");
    assert_json(answer, "path", "['ratio','twice','out']");
    assert_json(answer, "function", NULL);
    assert_json(answer, "iteration", NULL);
    // The first bad element is an infinity, but the sum is NaN for the sake of a later one.
    assert_json(answer, "index", "[0,1]");
    assert_json(answer, "operands", "[1,0]");
    assert_json(answer, "harmful.index", "[1,1]");
    assert_json(answer, "harmful.operands", "[0,0]");
    assert_json(answer, "cause", "'0/0'");
}

static void each_rule_is_put_in_words(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"Log(0.0)", "log of 0"},
        {"Log(-1.0)", "log of a negative number"},
        {"Sqrt(-4.0)", "square root of a negative number"},
        {"Rsqrt(0.0)", "1/sqrt(0)"},
        {"RealDiv(1.0, 0.0)", "division by 0"},
        {"RealDiv(1e30, 1e-30)", "gives 1e+60, above float32's 3.403e+38"},
        {"Exp(91.3)", "exp overflow: 91.3 is above 88.7"},
        {"Exp(float16{12})", "exp overflow: 12 is above 11.1"},
        {"Cast(-70000.0, DstT=float16)", "gives -70000, below float16's -65504"},
        {"MatMul(float16[1,2]{200}, float16[2,1]{200})", "gives 80000, above float16's 65504"},
        {"Pow(-8.0, 0.5)", "a negative base"},
        {"SqrtGrad(0.0, 1.0)", "gradient of sqrt at 0"},
        {"Acos(1.5)", "outside -1 to 1"},
        {"Mean(float32[0]{}, 0)", "mean of no elements"},
        {"Cholesky(float32[2,2]{1,2,2,1})", "not positive definite"},
        {"StringToNumber('nan')", "the input data hold NaN"},
        {"[1.0,inf]", "the constant holds inf"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        SCOPED(text) graph = {0};
        text_printf(&graph, "maker = %s  out = Identity(maker)", cases[i][0]);
        json_t *answer = explain_once(graph.data);
        assert_json(answer, "node", "'maker'");
        assert_says(answer, "cause", cases[i][1]);
    }
}

// `early` has a bad element at 0 and `late` one at 3, and only the second gets through each of these.
static void only_the_elements_that_did_harm_are_followed(void **state) {
    (void)state;
    static const char *const ways[] = {
        "StridedSlice(both, [2], [4], [1])",
        "Gather(Mul(both, 2.0), [3,1])",
        "Select(bool[4]{false,true,true,true}, both, [0.0,0,0,0])",
        "Gather(Sum(Reshape(both, [2,2]), 1), 1)",
        "Gather(Transpose(Reshape(both, [2,2]), [1,0]), 1)",
        "Gather(Softmax(Reshape(both, [2,2])), 1)",
        "Gather(MatMul(Reshape(both, [2,2]), float32[2,2]{1}), 1)",
        "Gather(Cumsum(both, 0, reverse=true), 1)",
        "Gather(UnsortedSegmentSum(both, [0,0,1,1], 2), 1)",
        "Gather(Squeeze(Conv2D(image, float32[1,2,1,1]{1}, strides=[1,1,1,1], padding='VALID')), 2)",
        "Gather(Squeeze(AvgPool(image, ksize=[1,1,2,1], strides=[1,1,2,1], padding='VALID')), 1)",
        "TensorListGetItem(TensorListFromTensor(both, int32[0]{}), 3, int32[0]{}, element_dtype=float32)",
    };
    for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
        SCOPED(text) graph = {0};
        text_printf(&graph,
                    "early = Sqrt([-1.0,1,1,1])  late = Sqrt(Const(^early, value=[1.0,1,1,-1]))"
                    "both = AddV2(early, late)  image = Reshape(both, [1,1,4,1])  out = %s",
                    ways[i]);
        json_t *answer = explain_once(graph.data);
        assert_json(answer, "node", "'late'");
        assert_json(answer, "other_origins", NULL);
        assert_json(answer, "bystanders.0.node", "'early'");
    }
}

static void a_nan_is_blamed_before_an_infinity_and_then_the_earliest(void **state) {
    (void)state;
    json_t *answer = explain_once("inf = Log(0.0)  first = Sqrt(Const(^inf, value=-1.0))"
                                  "second = Sqrt(Const(^first, value=-2.0))  out = AddN(second, inf, first)");
    assert_json(answer, "node", "'first'");
    assert_json(answer, "other_origins", "[{'run':1,'node':'second','op':'Sqrt'}]");
}

#define MASKED(row)                                                                                                \
    "mask = float32[1,2]{" row "}  x = Placeholder(dtype=float32)  big = Exp(x, ^mask)  out = Softmax(AddV2(big, " \
    "mask))"

static void a_mask_is_blamed_only_when_it_did_the_harm(void **state) {
    (void)state;
    assert_json(explain(MASKED("0,-inf"), "--feed", "x=[[100,0]]"), "node", "'big'");
    assert_json(explain(MASKED("0,-inf"), "--feed", "x=[[0,100]]"), "node", "'big'"); // where the two meet
    assert_json(explain(MASKED("-inf,-inf"), "--feed", "x=[[0,0]]"), "node", "'mask'");
    json_t *replies = gdbg_json(0, WORDS(MODEL("why", MASKED("0,-inf")), "--feed", "x=[[0,0]]"), NULL);
    assert_json(replies, "0", "{'run':1,'covers':{'runs':[1,1]},'bystanders':[{'run':1,'node':'mask','op':'Const'}]}");
}

static void an_infinite_bound_is_not_blamed(void **state) {
    (void)state;
    json_t *answer = explain_once("low = float32{-inf}  high = float32{inf}  big = Exp(Const(^low, ^high, value=100.0))"
                                  "out = ClipByValue(big, low, high)");
    assert_json(answer, "node", "'big'");
    assert_json(answer, "other_origins", NULL);
}

static void a_nan_that_pooling_hides_is_found(void **state) {
    (void)state;
    json_t *answer = explain_once("root = Sqrt(float32[1,2,2,1]{-1})"
                                  "pool = MaxPool(root, ksize=[1,2,2,1], strides=[1,2,2,1], padding='VALID')"
                                  "half = Mul(pool, 0.5)  out = Square(half)");
    assert_json(answer, "path", "['root','pool','half','out']");
}

static void the_telling_operand_is_traced(void **state) {
    (void)state;
    json_t *answer = explain("x = Placeholder(dtype=float32)  p = Softmax(x)  out = Log(Reverse(p, [false,true]))",
                             "--feed", "x=[[200,5]]");
    assert_json(answer, "clues.0.index", "[0,1]");
    assert_says(answer, "clues.0.remark", "underflowed: its logit is 195 below");
    assert_json(answer, "clues.1", "{'name':'x:0','index':[0,0],'value':200.0}");
    assert_says(answer, "remedy", "from the logits");
}

// In pass 2 of 5, `root` is given -0.5.
#define LOOP                                                                                            \
    "function more(i: int32, left: float32, sum: float32) return Less(i, 5) "                           \
    "function body(i: int32, left: float32, sum: float32) root = Sqrt(left)  added = AddV2(sum, root) " \
    "    return AddV2(i, 1), Sub(left, 1.0), added "                                                    \
    "loop = While(0, 1.5, 0.0, cond='more', body='body')  out = Identity(loop:2)"

static void a_loop_gives_the_first_bad_pass(void **state) {
    (void)state;
    json_t *answer = explain_once(LOOP);
    assert_json(answer, "node", "'root'");
    assert_json(answer, "function", "'body'");
    assert_json(answer, "iteration", "2");
    assert_json(answer, "operands", "[-0.5]");
    assert_json(answer, "path.-1", "'out'");

    json_t *replies = gdbg_json(2, WORDS(MODEL("run", LOOP)),
                                WORDS("run -n", "why root", "why -n -1 root", "why -n 0 root", "why -n 5 root"));
    assert_json(replies, "1.iteration", "2");
    assert_json(replies, "2.iteration", "4");
    assert_json(replies, "3.node", NULL);
    assert_says(replies, "4.error.message", "computed 5 times");
}

// `count` is 1 in run 1. In run 40 `gap` is 0, which puts NaN into w[1], and the fetch reads that from run 700 on.
#define POISONING                                                                                                \
    "w = VarHandleOp(dtype=float32, shape=(2), shared_name='w')  n = VariableV2(dtype=float32, shape=()) "       \
    "init = NoOp(^set_w, ^set_n)  set_w = AssignVariableOp(w, [1.0,1])  set_n = Assign(n, 0.0) "                 \
    "count = AssignAdd(n, 1.0)  gap = Sub(count, 40.0)  ratio = RealDiv(gap, gap) "                              \
    "read = ReadVariableOp(w, dtype=float32)  out = Gather(read, Cast(GreaterEqual(count, 700.0), DstT=int32)) " \
    "train = AssignAddVariableOp(w, Pack(0.0, ratio), ^out)"
#define TRAINED "--init", "init", "--target", "train"

static void a_variable_leads_to_the_run_that_poisoned_it(void **state) {
    (void)state;
    json_t *answer = explain(POISONING, TRAINED);
    assert_json(answer, "node", "'ratio'");
    assert_json(answer, "run", "40");
    assert_json(answer, "path.2", "'train'");
    assert_json(answer, "path.3", "'w'");
    assert_json(answer, "path.-1", "'out'");
    assert_json(explain(POISONING, TRAINED, "--history-limit", "1"), "run", "40");
    assert_json(explain(POISONING, TRAINED, "--runs", "50"), "path.-1", "'w'"); // no fetch is bad yet
    assert_json(gdbg_json(0, WORDS(MODEL("why", POISONING), TRAINED, "--runs", "39"), NULL), "0",
                "{'run':39,'covers':{'runs':[1,39]}}");
}

static void asking_leaves_the_session_as_it_was(void **state) {
    (void)state;
    json_t *replies = gdbg_json(0, WORDS(MODEL("run", POISONING), TRAINED),
                                WORDS("run -t 60", "why w[0]", "why w[1]", "why out", "pt count", "run", "pt count"));
    assert_json(replies, "1.node", NULL);
    assert_json(replies, "2.run", "40");
    assert_json(replies, "3.node", NULL);
    assert_json(replies, "4.value", "60");
    assert_json(replies, "6.value", "61");
}

static void a_variable_that_is_spoiled_anew_leads_to_the_run_before(void **state) {
    (void)state;
    const char *graph = "v = VariableV2(dtype=float32, shape=())  init = Assign(v, 0.0)  out = Neg(v)"
                        "root = Sqrt(-1.0)  train = Assign(v, root, ^out)";
    assert_json(gdbg_json(0, WORDS(MODEL("run", graph), TRAINED), WORDS("run -n -t 9", "why")), "1.run", "8");
}

static void a_weight_that_grows_is_pointed_out(void **state) {
    (void)state;
    json_t *answer = explain("w = VariableV2(dtype=float32, shape=())  init = Assign(w, 1.0)  out = Square(w)"
                             "train = Assign(w, Mul(w, 100.0), ^out)",
                             TRAINED);
    assert_json(answer, "run", "11"); // (100^10)^2 is the first above 3.4e38
    assert_json(answer, "clues.-1.name", "'w'");
    assert_float_equal(json_number_value(json_at(answer, "clues.-1.growth")), 100, 0.01);
    assert_says(answer, "remedy", "learning rate");
}

static void every_kind_of_product_names_its_largest_term(void **state) {
    (void)state;
    static const char *const products[][3] = {
        {"MatMul(float32[1,2]{1e30,1e25}, float32[2,1]{1e-10,1e25})", "[0,1]", "[1,0]"},
        {"BatchMatMulV2(float32[2,1,2]{1,1,1e30,1e25}, float32[2,1]{1e-10,1e25})", "[1,0,1]", "[1,0]"},
        {"BatchMatMulV2(float32[2,1]{1e30,1e25}, float32[2,1,2]{1,1,1e-10,1e25}, adj_x=true, adj_y=true)", "[1,0]",
         "[1,0,1]"},
        {"SparseMatMul(float32[2,1]{1e30,1e25}, float32[2,1]{1e-10,1e25}, transpose_a=true)", "[1,0]", "[1,0]"},
        {"Einsum(float32[2,1,2]{1,1,1e30,1e25}, float32[1,2]{1e-10,1e25}, equation='...ij,kj->...ki')", "[1,0,1]",
         "[0,1]"},
        {"Einsum(float32[2,2]{1e30,1e25,1,1}, float32[2,2]{1e-10,1e26,1e25,1}, equation='ij,ji->')", "[0,1]", "[1,0]"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(products); i++) {
        SCOPED(text) graph = {0};
        text_printf(&graph, "out = %s", products[i][0]);
        json_t *answer = explain_once(graph.data);
        assert_json(answer, "inputs.0.index", products[i][1]);
        assert_json(answer, "inputs.1.index", products[i][2]);
    }
}

static void a_sum_over_all_but_the_channels_stays_in_its_channel(void **state) {
    (void)state;
    assert_json(explain_once("out = BiasAddGrad(float32[2,2]{3.3e38,1e38,-1,3e38})"), "inputs.0.index", "[1,1]");
}

// The table takes 64 MB.
static void one_row_of_a_table_is_traced_with_no_copy_of_it(void **state) {
    (void)state;
    json_t *answer = explain("table = Placeholder(dtype=float32)  out = Atanh(Gather(table, [15999]))", "--feed",
                             "table=ones[16000,1000]", "--memory-limit", "110M");
    assert_json(answer, "clues.-1", "{'name':'table:0','index':[15999,0],'value':1.0}");
}

static void an_initialiser_is_run_0(void **state) {
    (void)state;
    const char *graph = "w = VariableV2(dtype=float32, shape=(2))  root = Sqrt([1.0,-1])  init = Assign(w, root)"
                        "train = AssignAdd(w, [1.0,1])  out = Neg(train)";
    json_t *replies = gdbg_json(0, WORDS(MODEL("run", graph), TRAINED), WORDS("run -t 5", "why", "run", "pt out[0]"));
    assert_json(replies, "1.node", "'root'");
    assert_json(replies, "1.run", "0");
    assert_json(replies, "3.value", "-7");
}

static void a_checkpoint_that_was_saved_too_late_is_named(void **state) {
    (void)state;
    SCOPED(text) save = {0};
    text_printf(&save, "save %s", scratch_path("late"));
    gdbg_json(0, WORDS(EXAMPLE), WORDS("run -n -t 8", save.data));
    json_t *answer = json_at(
        gdbg_json(1, WORDS("why", EXAMPLE_MODEL, "--checkpoint", scratch_path("late"), "--fetch", "loss"), NULL), "0");
    assert_json(answer, "op", "'VariableV2'");
    assert_json(answer, "run", "1");
    assert_says(answer, "cause", "when it was restored");
}

// The runner takes the logs of 7, 6, 5 and so on, one for each run and a few ahead.
static void a_queue_leads_to_its_runner(void **state) {
    (void)state;
    const char *path = scratch_meta_graph(
        "queued.meta",
        "n = VariableV2(dtype=float32, shape=())  init = Assign(n, 8.0)  log = Log(AssignSub(n, 1.0))"
        "q = FIFOQueueV2(component_types=[float32], shapes=[()], capacity=20)  close = QueueCloseV2(q)"
        "put = QueueEnqueueManyV2(q, Pack(1.0, 1.0, log))  out = QueueDequeueV2(q, component_types=[float32])",
        WORDS("q close put"));
    json_t *answer = json_at(gdbg_json(1, WORDS("why", path, "--init", "init", "--fetch", "out"), NULL), "0");
    assert_json(answer, "node", "'log'");
    assert_json(answer, "operands", "[0]"); // and not the later NaNs that are in the queue too
    assert_json(answer, "path.-1", "'out'");
}

static void an_injected_value_is_its_own_origin(void **state) {
    (void)state;
    const char *graph = "v = VariableV2(dtype=float32, shape=())  init = Assign(v, 1.0)  a = Neg(2.0)  out = Mul(a, v)";
    const char *const *words = WORDS(MODEL("run", graph), "--init", "init");
    json_t *answer = json_at(gdbg_json(0, words, WORDS("cont a", "inject a log(-1)", "cont", "why")), "3");
    assert_json(answer, "node", "'a'");
    assert_says(answer, "cause", "injected");
    answer = json_at(gdbg_json(0, words, WORDS("invoke_stepper", "inject v log(-1)", "cont", "run -t 3", "why")), "4");
    assert_json(answer, "node", "'v'");
    assert_json(answer, "run", "1");
    assert_says(answer, "cause", "injected");
}

static void a_stopped_run_starts_from_the_next_nodes_inputs(void **state) {
    (void)state;
    const char *graph = "log = Log(0.0)  twice = Mul(log, 2.0)  out = CheckNumerics(twice, message='bad')";
    json_t *replies = gdbg_json(3, WORDS(MODEL("why", graph)), NULL);
    assert_json(replies, "0.error.node", "'out'");
    assert_json(replies, "0.path", "['log','twice']");
    replies = gdbg_json(0, WORDS(MODEL("run", graph)), WORDS("break twice", "run", "why", "step"));
    assert_json(replies, "2.path", "['log']");
    assert_json(replies, "3.node", "'out'");
}

static void mistakes_are_named(void **state) {
    (void)state;
    json_t *replies = gdbg_json(2, WORDS(MODEL("run", "out = Log(0.0)  other = Neg(1.0)")),
                                WORDS("why", "run", "why oot", "why other", "why out[3]"));
    assert_says(replies, "0.error.message", "nothing has run yet");
    assert_json(replies, "2.error.suggestions", "['out']");
    assert_says(replies, "3.error.message", "not needed by the fetches");
    assert_non_null(json_at(replies, "4.error"));
}

static void commands_follow_the_finding(void **state) {
    (void)state;
    assert_json(gdbg_json(1, WORDS(MODEL("why", POISONING), TRAINED), WORDS("pt count")), "0.value", "700");
}

static void the_page_tells_the_example_from_cause_to_remedy(void **state) {
    (void)state;
    const char *page = gdbg_text(WORDS(EXAMPLE), WORDS("run -f bad_fetch", "why"));
    const char *const *parts = WORDS("loss:0 holds NaN in run 7.", "It starts at loss/Log (Log): log of 0.",
                                     "Where the 0 comes from:", "underflowed", "How it spreads:", "0 * inf gives NaN",
                                     "Not to blame:", "The usual remedy:");
    for (; *parts; parts++) {
        assert_contains(page, *parts);
        page = strstr(page, *parts);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_answer_has_the_node_element_operands_and_path),
        cmocka_unit_test(each_rule_is_put_in_words),
        cmocka_unit_test(only_the_elements_that_did_harm_are_followed),
        cmocka_unit_test(a_nan_is_blamed_before_an_infinity_and_then_the_earliest),
        cmocka_unit_test(a_mask_is_blamed_only_when_it_did_the_harm),
        cmocka_unit_test(an_infinite_bound_is_not_blamed),
        cmocka_unit_test(a_nan_that_pooling_hides_is_found),
        cmocka_unit_test(the_telling_operand_is_traced),
        cmocka_unit_test(a_loop_gives_the_first_bad_pass),
        cmocka_unit_test(a_variable_leads_to_the_run_that_poisoned_it),
        cmocka_unit_test(asking_leaves_the_session_as_it_was),
        cmocka_unit_test(a_variable_that_is_spoiled_anew_leads_to_the_run_before),
        cmocka_unit_test(a_weight_that_grows_is_pointed_out),
        cmocka_unit_test(every_kind_of_product_names_its_largest_term),
        cmocka_unit_test(a_sum_over_all_but_the_channels_stays_in_its_channel),
        cmocka_unit_test(one_row_of_a_table_is_traced_with_no_copy_of_it),
        cmocka_unit_test(an_initialiser_is_run_0),
        cmocka_unit_test(a_checkpoint_that_was_saved_too_late_is_named),
        cmocka_unit_test(a_queue_leads_to_its_runner),
        cmocka_unit_test(an_injected_value_is_its_own_origin),
        cmocka_unit_test(a_stopped_run_starts_from_the_next_nodes_inputs),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(commands_follow_the_finding),
        cmocka_unit_test(the_page_tells_the_example_from_cause_to_remedy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
