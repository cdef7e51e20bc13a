// The verdicts of `why` when no fetch holds NaN or Inf: harm that leaves none, and all-clears that have been earned.
#include "tests/support/program.h"

#include "base/text.h"

#define MODEL(action, text) action, scratch_model("model.pb", text), "--fetch", "out"
#define verdict(status, text, ...) json_at(gdbg_json(status, WORDS(MODEL("why", text), __VA_ARGS__), NULL), "0")
#define verdict_of_one_run(status, text) verdict(status, text, "--runs", "1")
#define page_of(text, ...) program_run(WORDS(MODEL("why", text), __VA_ARGS__), NULL).out

// Each is given `x`, and its last node is `hider`.
struct way {
    const char *x, *nodes;
};

static json_t *verdict_on(int status, struct way way) {
    SCOPED(text) graph = {0};
    SCOPED(text) feed = {0};
    const char *values = strchr(way.x, '[');
    text_printf(&graph, "x = Placeholder(dtype=%.*s)  %s  out = Identity(hider)", (int)(values - way.x), way.x,
                way.nodes);
    text_printf(&feed, "x=%s", values);
    return verdict(status, graph.data, "--feed", feed.data, "--runs", "1");
}

static void a_nan_or_a_stray_infinity_that_decides_a_result_does_harm(void **state) {
    (void)state;
    static const struct way ways[] = {
        {"float32[4,-1,9]", "maker = Sqrt(x)  hider = ArgMax(maker, 0)"},
        {"float32[-1,-1]", "maker = Sqrt(x)  hider = ArgMax(maker, 0)"},
        {"float32[-1,-1]", "maker = Sqrt(x)  hider = ArgMin(maker, 0)"},
        {"float32[4,-1]", "maker = Sqrt(x)  hider = Greater(maker, 1e30)"},
        {"float32[4,-1]", "maker = Sqrt(x)  hider = Less(maker, -1e30)"},
        {"float32[4,-1]", "maker = Sqrt(x)  hider = Cast(maker, DstT=int32)"},
        {"float32[4,0]", "maker = Log(x)  hider = Cast(maker, DstT=int64)"},
        {"float32[4,-1]", "maker = Sqrt(x)  hider = Bucketize(maker, boundaries=[1.0,3.0])"},
        {"float32[[4,-1]]", "maker = Sqrt(x)  hider = InTopKV2(maker, [0], 1)"},
        {"float32[[4,-1]]", "maker = Sqrt(x)  hider = Multinomial(maker, 8, seed=1)"},
        {"float32[[[[4],[-1]]]]",
         "maker = Sqrt(x)  hider = MaxPool(maker, ksize=[1,1,2,1], strides=[1,1,2,1], padding='VALID')"},
        {"float32[4,0]", "maker = RealDiv(1.0, x)  hider = ArgMax(maker, 0)"},
        {"float32[4,0]", "maker = RealDiv(1.0, x)  hider = Less(maker, 2.0)"},
        {"float32[[0],[1]]", "maker = Reciprocal(x)  hider = RealDiv(float32[2,3]{1}, maker)"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
        json_t *answer = verdict_on(1, ways[i]);
        assert_json(answer, "path", "['maker','hider']");
        assert_json(answer, "harm.kind", "'decides'");
        assert_json(answer, "harm.node", "'hider'");
        assert_json(answer, "harm.changes", "'out:0'");
    }
}

static void an_overflow_that_leaves_a_wrong_number_does_harm(void **state) {
    (void)state;
    static const struct way ways[] = {
        {"float16[1,300]", "maker = Square(x)  hider = RealDiv(x, Sqrt(Sum(maker, 0)))"},
        {"float16[1,300]", "maker = Square(x)  hider = Rsqrt(maker)"},
        {"float16[300,400]", "maker = Square(x)  hider = ArgMax(maker, 0)"},
        {"float16[300]", "maker = Square(x)  hider = Less(Sqrt(maker), float16{1000})"},
        {"float32[1,1e20]", "maker = Square(x)  hider = RealDiv(x, Sqrt(Sum(maker, 0)))"},
        {"float64[1,1e200]", "maker = Square(x)  hider = RealDiv(x, Sqrt(Sum(maker, 0)))"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
        json_t *answer = verdict_on(1, ways[i]);
        assert_json(answer, "node", "'maker'");
        assert_json(answer, "harm.kind", "'overflow'");
        assert_json(answer, "harm.node", "'hider'");
    }
}

// The factor that clips is 1e-20 where the overflow makes it 0, which shows only once it has been multiplied.
static void a_slight_error_does_harm_if_a_later_step_magnifies_it(void **state) {
    (void)state;
    const char *graph = "g = Placeholder(dtype=float32)  squares = Square(g)  factor = Rsqrt(Sum(squares, 0)) "
                        "w = VariableV2(dtype=float32, shape=(2))  init = Assign(w, [1.0,1]) "
                        "train = AssignSub(w, Mul(Mul(g, factor), 1e-3))  out = Const(^train, value=1.0)";
    json_t *answer = verdict(1, graph, "--init", "init", "--feed", "g=[1e20,0]");
    assert_json(answer, "node", "'squares'");
    assert_json(answer, "harm.node", "'factor'");
    assert_json(answer, "harm.changes", "'w'");
}

static void what_does_its_job_or_is_not_used_is_harmless(void **state) {
    (void)state;
    static const struct way ways[] = {
        {"float32[200,-3]", "maker = Exp(x)  hider = RealDiv(1.0, AddV2(1.0, maker))"},
        {"float32[89,1000]", "maker = Exp(x)  hider = RealDiv(x, AddV2(1.0, maker))"},
        {"float64[1000]", "maker = Exp(x)  hider = Reciprocal(maker)"},
        {"float16[12]", "maker = Exp(x)  hider = RealDiv(x, AddV2(float16{1}, maker))"},
        {"float16[300,1]", "maker = Square(x)  hider = ArgMax(maker, 0)"},
        {"float16[300,1]", "maker = Square(x)  hider = Minimum(maker, float16{6})"},
        {"float16[300,1]", "maker = Square(x)  hider = Greater(maker, float16{6})"},
        {"float32[1,2]", "maker = [0.0,-inf]  hider = ArgMax(AddV2(x, maker), 0)"},
        {"float32[1,2]", "maker = [0.0,-inf]  hider = Softmax(AddV2(x, maker))"},
        {"float32[1,2]", "maker = float32{inf}  hider = Less(x, maker)"},
        {"float32[0,0.5]", "maker = Log(x)  hider = ArgMax(maker, 0)"},
        {"float32[0,0.5]", "maker = Log(x)  hider = Maximum(maker, -100.0)"},
        {"float32[0,0.5]", "maker = RealDiv(1.0, x)  hider = ArgMin(maker, 0)"},
        {"float32[4,-1]", "maker = Sqrt(x)  hider = Select(Greater(x, 0.0), maker, x)"},
        {"float32[4,-1]", "maker = Sqrt(x)  hider = Select(IsNan(maker), x, maker)"},
        {"float32[4,-1]", "maker = Sqrt(x)  hider = Select(Equal(maker, maker), maker, x)"},
        {"float32[4,-1]", "maker = Sqrt(x)  hider = LogicalAnd(Greater(x, 0.0), Greater(maker, 1.0))"},
        {"float32[4,-1]", "maker = Sqrt(x)  hider = Gather(Cast(maker, DstT=int32), 0)"},
        {"float32[4,-1]", "maker = Sqrt(x)  hider = MulNoNan(maker, [1.0,0])"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
        json_t *answer = verdict_on(0, ways[i]);
        assert_json(answer, "bystanders.0.node", "'maker'");
        assert_json(answer, "suspects", NULL);
    }
}

// The first NaN that is compared is guarded, and so is the first element of the second.
static void the_element_that_mattered_is_named(void **state) {
    (void)state;
    json_t *answer = verdict_of_one_run(1, "guarded = Sqrt([-1.0,1])  first = Gather(Greater(guarded, 0.0), 1) "
                                           "root = Sqrt(Const(^first, value=[-1.0,1,-4]))  second = Greater(root, 0.0) "
                                           "out = LogicalAnd(first, Gather(second, 2))");
    assert_json(answer, "node", "'root'");
    assert_json(answer, "harmful.operands", "[-4]");
    assert_json(answer, "harm.index", "[2]");
    assert_json(answer, "harm.value", "0");
    assert_json(answer, "harm.instead", "1");
}

static void a_nan_that_ends_a_loop_does_harm(void **state) {
    (void)state;
    json_t *answer = verdict_of_one_run(
        1, "function more(n: int32, left: float32) root = Sqrt(left)  test = Greater(root, 0.1)  return test "
           "function body(n: int32, left: float32) return AddV2(n, 1), Sub(left, 1.0) "
           "out = Identity(While(0, 2.5, cond='more', body='body'):0)");
    assert_json(answer, "node", "'root'");
    assert_json(answer, "harm.node", "'test'");
    assert_json(answer, "harm.iteration", "3");
}

#define COUNTER "n = VariableV2(dtype=float32, shape=())  start = Assign(n, 0.0)  count = AssignAdd(n, 1.0) "

static void harm_in_one_run_of_many_is_found_and_gone_to(void **state) {
    (void)state;
    const char *graph = COUNTER "gap = Sub(count, 77.0)  ratio = RealDiv(gap, gap)  out = Greater(ratio, 0.0)";
    json_t *replies =
        gdbg_json(1, WORDS(MODEL("why", graph), "--init", "start"), WORDS("pt count", "why", "run", "why"));
    assert_json(replies, "0.value", "77");
    assert_json(replies, "1.run", "77");
    assert_json(replies, "1.node", "'ratio'");
    assert_json(replies, "3.covers.runs", "[78,78]");
}

static void a_variable_that_was_bad_for_a_while_or_for_long_is_found(void **state) {
    (void)state;
    const char *passing =
        COUNTER "gap = Sub(count, 40.0)  ratio = RealDiv(gap, gap)  w = VariableV2(dtype=float32, shape=()) "
                "out = Const(^train, value=1.0)  train = Assign(w, ratio)";
    assert_json(verdict(1, passing, "--init", "start"), "run", "40");
    const char *lasting = COUNTER "v = VariableV2(dtype=float32, shape=())  zero = Assign(v, 0.0) "
                                  "big = Exp(Mul(count, 20.0))  out = Reciprocal(Identity(AssignAdd(v, big)))";
    json_t *answer = verdict(1, lasting, "--init", "start", "--init", "zero");
    assert_json(answer, "node", "'big'");
    assert_json(answer, "run", "5"); // e^100 is the first above 3.4e38
}

// The gradient `slope` is multiplied by a scale in float16. If that is not finite, the scale is halved and `w` is left.
#define SCALED(scale, slope)                                                                                 \
    COUNTER "w = VariableV2(dtype=float32, shape=(2))  s = VariableV2(dtype=float32, shape=()) "             \
            "init = NoOp(^start, ^set_w, ^set_s)  set_w = Assign(w, [1.0,1])  set_s = Assign(s, " scale ") " \
            "slope = " slope                                                                                 \
            "  scaled = Cast(Mul(slope, s), DstT=float16)  g = RealDiv(Cast(scaled, DstT=float32), s) "      \
            "test = IsFinite(g)  ok = All(test, 0)  step = AssignSub(w, SelectV2(ok, g, 0.0)) "              \
            "rescale = Assign(s, SelectV2(ok, s, Maximum(Mul(s, 0.5), 1.0)), ^step)  out = Identity(count, ^rescale)"

static void loss_scaling_may_skip_a_few_steps_but_not_all(void **state) {
    (void)state;
    json_t *answer = verdict(0, SCALED("1048576.0", "[1.0,1]"), "--init", "init");
    assert_json(answer, "skipped_runs", "5"); // 2^20 to 2^16 are too large
    assert_json(answer, "bystanders.0.node", "'scaled'");
    assert_contains(page_of(SCALED("1048576.0", "[1.0,1]"), "--init", "init", "--runs", "3"), "it takes more to tell");

    // The scale overflows too at first, and earlier in the run.
    answer = verdict(1, SCALED("1048576.0", "Pack(1.0, Rsqrt(Mul(count, 0.0)))"), "--init", "init");
    assert_json(answer, "op", "'Rsqrt'");
    assert_json(answer, "harm.kind", "'skips'");
    assert_json(answer, "harm.node", "'test'");
    answer = verdict(1, SCALED("8.0", "Pack(1.0, Sqrt(Sub(50.0, count)))"), "--init", "init", "--runs", "70");
    assert_json(answer, "run", "51");
    assert_json(answer, "skipped_runs", "20");
    assert_json(verdict(1, SCALED("8.0", "[1.0,1e6]"), "--init", "init"), "node", "'scaled'");
    assert_json(verdict(0, SCALED("8.0", "Pack(1.0, Sqrt(Sub(Abs(Sub(50.0, count)), 0.5)))"), "--init", "init"),
                "skipped_runs", "1");

    json_t *replies =
        gdbg_json(0, WORDS(MODEL("run", SCALED("8.0", "[1.0,1e6]")), "--init", "init"), WORDS("run -n -t 90", "why"));
    assert_json(replies, "1.harm.kind", "'skips'");
}

static void a_node_is_cleared_only_if_it_had_no_part(void **state) {
    (void)state;
    json_t *answer = verdict_of_one_run(1, "unused = Gather(Sqrt([-1.0,1]), 1)  big = Square(float16{300}) "
                                           "zero = Cast(Rsqrt(big), DstT=float32)  out = Log(Mul(zero, unused))");
    assert_json(answer, "node", "'out'");
    assert_json(answer, "suspects", "[{'run':1,'node':'big','op':'Square'}]");
    assert_json(answer, "bystanders.0.op", "'Sqrt'");

    answer =
        verdict_of_one_run(1, "first = Square(float16{300})  small = Rsqrt(first) "
                              "second = Square(Const(^small, value=float16{400}))  out = AddV2(small, Rsqrt(second))");
    assert_json(answer, "suspects.0.node", "'second'");
}

static void a_dump_or_a_paused_run_clears_nothing_that_it_cannot_try(void **state) {
    (void)state;
    const char *graph = "root = Sqrt([4.0,-1])  best = ArgMax(root, 0)  out = Neg(best)",
               *root = scratch_path("hidden");
    json_t *replies = gdbg_json(0, WORDS(MODEL("run", graph), "--dump-root", root, "--keep-dumps"),
                                WORDS("cont root", "why", "cont", "lt"));
    assert_json(replies, "1.bystanders", NULL);
    json_t *answer = json_at(gdbg_json(0, WORDS("inspect", root), WORDS("why")), "0");
    assert_json(answer, "node", "'root'");
    assert_json(answer, "harm.node", "'best'");
    assert_json(answer, "harm.changes", NULL);
}

// How far an all-clear goes

static const char *rows_with_one_zero(size_t count, size_t zero) {
    SCOPED(text) feed = {0};
    text_add(&feed, "x=[");
    for (size_t i = 0; i < count; i++) text_printf(&feed, "%s%d", i ? "," : "", i != zero);
    text_add(&feed, "]");
    const char *path = scratch_path("rows.npz");
    gdbg_json(0,
              WORDS("run", scratch_model("rows.pb", "x = Placeholder(dtype=float32)"), "--feed", feed.data, "--fetch",
                    "x", "--out", path),
              NULL);
    return path;
}

static void all_of_the_feeds_are_seen_or_it_says_which(void **state) {
    (void)state;
    const char *graph = "x = Placeholder(dtype=float32)  out = Log(x)", *rows = rows_with_one_zero(2501, 2500);
    assert_json(verdict(1, graph, "--feeds", rows, "--minibatch", "2"), "run", "1251");
    assert_json(verdict(0, graph, "--feeds", rows, "--minibatch", "2", "--runs", "7"), "covers",
                "{'runs':[1,7],'rows':[0,13],'all_data':false}");
    const char *fixed = "x = Placeholder(dtype=float32, shape=(2))  out = Log(x)";
    assert_contains(page_of(fixed, "--feeds", rows, "--minibatch", "2"), "only rows 0 to 2499 of the feeds' 2501");
    assert_contains(page_of("x = Placeholder(dtype=float32)  out = Neg(x)", "--feeds", rows, "--minibatch", "2"),
                    "runs 1 to 1251.\nThat covers all 2501 rows");
}

static void made_up_inputs_are_owned_up_to(void **state) {
    (void)state;
    const char *graph = "x = Placeholder(dtype=float32, shape=(2))  out = Neg(x)";
    assert_contains(program_run(WORDS("why", scratch_model("model.pb", graph)), NULL).out, "'x' were made up");
    assert_json(verdict(0, graph, "--feed", "x=random"), "covers.made_up", "['x:0']");
    assert_json(verdict(0, graph, "--feed", "x=[1,2]"), "covers.made_up", NULL);
}

// The numbers from `first` on go round a queue for ever, and through one that shuffles.
static const char *endless_pipeline(int first) {
    SCOPED(text) graph = {0};
    text_printf(&graph,
                "all = FIFOQueueV2(component_types=[int32], shapes=[()], capacity=32)  close_all = QueueCloseV2(all) "
                "fill = QueueEnqueueManyV2(all, Range(%d, %d, -1))  one = QueueDequeueV2(all, component_types=[int32]) "
                "mixed = RandomShuffleQueueV2(component_types=[int32], shapes=[()], capacity=400, "
                "min_after_dequeue=300, seed=1) "
                "mix = QueueEnqueueV2(mixed, one)  close_mixed = QueueCloseV2(mixed) "
                "out = Log(Cast(QueueDequeueV2(mixed, component_types=[int32]), DstT=float32))",
                first, first - 2000);
    return scratch_meta_graph("endless.meta", graph.data, WORDS("all close_all fill", "mixed close_mixed mix"));
}

static void all_that_queues_give_is_seen_once(void **state) {
    (void)state;
    assert_json(gdbg_json(1, WORDS("why", endless_pipeline(1999), "--fetch", "out"), NULL), "0.operands", "[0]");
    assert_json(gdbg_json(0, WORDS("why", endless_pipeline(2000), "--fetch", "out"), NULL), "0.covers.all_data",
                "true");
    assert_json(gdbg_json(0, WORDS("why", endless_pipeline(1999), "--fetch", "out", "--runs", "50"), NULL),
                "0.covers.all_data", "false");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_nan_or_a_stray_infinity_that_decides_a_result_does_harm),
        cmocka_unit_test(an_overflow_that_leaves_a_wrong_number_does_harm),
        cmocka_unit_test(a_slight_error_does_harm_if_a_later_step_magnifies_it),
        cmocka_unit_test(what_does_its_job_or_is_not_used_is_harmless),
        cmocka_unit_test(the_element_that_mattered_is_named),
        cmocka_unit_test(a_nan_that_ends_a_loop_does_harm),
        cmocka_unit_test(harm_in_one_run_of_many_is_found_and_gone_to),
        cmocka_unit_test(a_variable_that_was_bad_for_a_while_or_for_long_is_found),
        cmocka_unit_test(loss_scaling_may_skip_a_few_steps_but_not_all),
        cmocka_unit_test(a_node_is_cleared_only_if_it_had_no_part),
        cmocka_unit_test(a_dump_or_a_paused_run_clears_nothing_that_it_cannot_try),
        cmocka_unit_test(all_of_the_feeds_are_seen_or_it_says_which),
        cmocka_unit_test(made_up_inputs_are_owned_up_to),
        cmocka_unit_test(all_that_queues_give_is_seen_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
