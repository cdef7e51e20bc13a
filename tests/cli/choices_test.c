// What `gdbg run MODEL` chooses when it is given no other flag.
#include "tests/support/program.h"

static json_t *run_unaided(const char *graph) {
    return gdbg_json(0, WORDS("run", scratch_model("model.pb", graph)), NULL);
}

static void it_fetches_what_nothing_consumes_and_says_so(void **state) {
    (void)state;
    const char *model = scratch_model("model.pb", "x = Placeholder(dtype=float32, shape=(-1,3))  y = Neg(Exp(x))");
    struct outcome outcome = program_run(WORDS("run", model, "--batch", "--json"), NULL);
    assert_json(outcome.replies, "0.fetches.0.name", "'y:0'");
    assert_json(outcome.replies, "0.fetches.0.shape", "[1,3]");
    assert_json(outcome.replies, "0.fetches.1", NULL);
    assert_contains(outcome.err, "Fetching y:0");
    assert_contains(outcome.err, "Feeding x:0 random float32 [1,3]");
}

static void any_flag_makes_a_missing_feed_an_error(void **state) {
    (void)state;
    const char *model = scratch_model("model.pb", "x = Placeholder(dtype=float32, shape=(3))  y = Neg(x)");
    assert_json(gdbg_json(3, WORDS("run", model, "--fetch", "y"), NULL), "0.error.node", "'x'");
}

static void it_initialises_variables_that_nothing_else_sets(void **state) {
    (void)state;
    json_t *replies = run_unaided("v = VariableV2(dtype=float32, shape=(2))  set = Assign(v, [3.0,4])"
                                  "x = Placeholder(dtype=float32, shape=(2))  y = AddV2(v, ZerosLike(x))");
    assert_json(replies, "0.fetches.0.value", "[3,4]");
}

static void it_finds_a_rank_and_depth_that_the_graph_does_not_state(void **state) {
    (void)state;
    json_t *replies = run_unaided("x = Placeholder(dtype=float32)"
                                  "y = Conv2D(ExpandDims(ExpandDims(x, 0), 0), float32[1,3,7,5]{1}, strides=[1,1,1,1],"
                                  "           padding='VALID')");
    assert_json(replies, "0.fetches.0.shape.3", "5");
}

static void it_finds_the_picture_size_that_a_dense_layer_needs(void **state) {
    (void)state;
    json_t *replies = run_unaided("x = Placeholder(dtype=float32, shape=(1,-1,-1,1))"
                                  "y = MatMul(Reshape(x, [1,-1]), float32[50176,2]{1})");
    assert_json(replies, "0.fetches.0.shape", "[1,2]");
}

static void trial_runs_leave_no_trace(void **state) {
    (void)state;
    json_t *replies = run_unaided("v = VariableV2(dtype=float32, shape=())  set = Assign(v, 0.0)"
                                  "x = Placeholder(dtype=float32)  count = AssignAdd(v, 1.0)"
                                  "y = AddV2(count, Sum(ZerosLike(Squeeze(x, squeeze_dims=[0])), int32[0]{}))");
    assert_json(replies, "0.fetches.0.max", "1");
}

static void it_drops_a_loose_end_that_cannot_run(void **state) {
    (void)state;
    json_t *replies = run_unaided("x = Placeholder(dtype=float32, shape=(3))  odd = AddV2(x, [1.0,2])  y = Neg(x)");
    assert_json(replies, "0.fetches.0.name", "'y:0'");
    assert_json(replies, "0.fetches.1", NULL);
}

static void a_graph_that_nothing_fits_gives_its_own_error(void **state) {
    (void)state;
    const char *model = scratch_model("model.pb", "x = Placeholder(dtype=float32)  y = Mul(x, z)"
                                                  "z = AddV2([1.0,2,3], [1.0,2])");
    assert_json(gdbg_json(3, WORDS("run", model), NULL), "0.error.node", "'z'");
}

static void it_feeds_past_a_decoder_until_the_bytes_are_given(void **state) {
    (void)state;
    const char *model = scratch_model("model.pb", "wav = Placeholder(dtype=string, shape=())"
                                                  "sound = DecodeWav(wav, desired_samples=50)  y = Neg(sound)");
    json_t *replies = gdbg_json(3, WORDS("run", model), WORDS("run", "feed wav \"noise\"", "run"));
    assert_json(replies, "0.fetches.0.shape", "[50,1]");
    assert_json(replies, "2.error.node", "'sound'");
}

static void made_up_text_has_a_word_in_it(void **state) {
    (void)state;
    json_t *replies = run_unaided("text = Placeholder(dtype=string, shape=(-1))  y = Size(StringSplitV2(text, ''):1)");
    assert_json(replies, "0.fetches.0.value", "1");
}

static void made_up_examples_are_empty(void **state) {
    (void)state;
    json_t *replies = run_unaided("example = Placeholder(dtype=string, shape=())"
                                  "y = Size(ParseSingleExample(example, num_sparse=1, sparse_keys=['a'], dense_keys=[],"
                                  "                            sparse_types=[int64], dense_shapes=[]):1)");
    assert_json(replies, "0.fetches.0.value", "0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_fetches_what_nothing_consumes_and_says_so),
        cmocka_unit_test(any_flag_makes_a_missing_feed_an_error),
        cmocka_unit_test(it_initialises_variables_that_nothing_else_sets),
        cmocka_unit_test(it_finds_a_rank_and_depth_that_the_graph_does_not_state),
        cmocka_unit_test(it_finds_the_picture_size_that_a_dense_layer_needs),
        cmocka_unit_test(trial_runs_leave_no_trace),
        cmocka_unit_test(it_drops_a_loose_end_that_cannot_run),
        cmocka_unit_test(a_graph_that_nothing_fits_gives_its_own_error),
        cmocka_unit_test(it_feeds_past_a_decoder_until_the_bytes_are_given),
        cmocka_unit_test(made_up_text_has_a_word_in_it),
        cmocka_unit_test(made_up_examples_are_empty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
