// The analyzer's commands, through the real program.
#include "tests/support/program.h"

#include "base/file.h"
#include "base/text.h"

// log gives [[0,-inf,nan],[0,0,0]]; `total` counts the runs, and `inverse` is infinite in the third.
#define GRAPH                                                                      \
    "x = Placeholder(dtype=float32, shape=(-1,3))  twice = Mul(x, two)  two = 2.0" \
    "log = Log(x)  word = 'text'  other = Neg(Placeholder(dtype=float32))"         \
    "v = VariableV2(dtype=float32, shape=())  init = Assign(v, 0.0)"               \
    "total = AssignAdd(v, 1.0)  gap = Sub(total, 3.0)  inverse = Reciprocal(gap)"

#define MODEL "run", scratch_model("model.pb", GRAPH)
#define FED MODEL, "--feed", "x=[[1,0,-1],[1,1,1]]", "--fetch", "twice", "--fetch", "log", "--fetch", "word"
#define COUNTING MODEL, "--init", "init", "--fetch", "inverse"

static size_t listed(json_t *replies, const char *path) { return json_array_size(json_at(replies, path)); }

static void lt_gives_dtype_shape_and_health(void **state) {
    (void)state;
    json_t *replies = gdbg_json(0, WORDS(FED), WORDS("run", "lt -n log", "lt"));
    assert_json(replies, "1.tensors",
                "[{'name':'log:0','op':'Log','device':'/job:localhost/replica:0/task:0/device:CPU:0','dtype':'float32',"
                "'shape':[2,3],'nan':1,'pos_inf':0,'neg_inf':1,'min':0.0,'max':0.0,'mean':0.0}]");
    assert_int_equal(listed(replies, "2.tensors"), 5);
}

static void lt_filters_and_sorts(void **state) {
    (void)state;
    json_t *replies = gdbg_json(0, WORDS(FED),
                                WORDS("run", "lt -f has_nan", "lt -t Const -s tensor_name -r", "lt -s op_type",
                                      "lt -f has_inf_or_nan -fenn lo"));
    assert_int_equal(listed(replies, "1.tensors"), 1);
    assert_json(replies, "2.tensors.0.name", "'word:0'");
    assert_json(replies, "2.tensors.1.name", "'two:0'");
    assert_json(replies, "3.tensors.-1.op", "'Placeholder'");
    assert_json(replies, "4.tensors", "[]");
}

static void a_regex_that_would_match_further_in_is_pointed_out(void **state) {
    (void)state;
    struct outcome outcome = program_run(WORDS(FED, "--batch", "-ex", "run", "-ex", "lt -n wice"), NULL);
    assert_int_equal(outcome.status, 0);
    assert_contains(outcome.err, ".*wice");
}

static void pt_slices_as_numpy_does(void **state) {
    (void)state;
    json_t *replies =
        gdbg_json(0, WORDS(FED), WORDS("run", "pt twice:0[..., -1]", "pt log[0]", "pt word", "pf x[0, ::-1]", "pt x"));
    assert_json(replies, "1.value", "[-2,2]");
    assert_json(replies, "2.value", "[0,'-inf','nan']");
    assert_json(replies, "3.value", "'text'");
    assert_json(replies, "4.value", "[-1,0,1]");
    assert_json(replies, "5.shape", "[2,3]");
}

static void pt_elides_a_large_tensor_unless_asked(void **state) {
    (void)state;
    const char *const *words = WORDS(MODEL, "--feed", "x=ones[1000,3]", "--fetch", "twice");
    json_t *replies = gdbg_json(0, words, WORDS("run", "pt twice", "pt twice -a"));
    assert_true(listed(replies, "1.value") < 1000);
    assert_int_equal(listed(replies, "2.value"), 1000);
}

static void pt_and_eval_save_what_they_show(void **state) {
    (void)state;
    SCOPED(text) save = {0};
    SCOPED(text) load = {0};
    text_printf(&save, "pt twice[0] -w %s", scratch_path("row.npy"));
    text_printf(&load, "eval load(\"%s\") > 0", scratch_path("row.npy"));
    json_t *replies = gdbg_json(0, WORDS(FED), WORDS("run", save.data, load.data));
    assert_json(replies, "2.value", "[true,false,false]");
}

static void an_unknown_tensor_gets_near_names_and_later_commands_still_run(void **state) {
    (void)state;
    json_t *replies =
        gdbg_json(2, WORDS(FED), WORDS("run", "pt twize", "pt other", "pt twice[5]", "eval sum(`twice`)"));
    assert_json(replies, "1.error.suggestions.0", "'twice'");
    assert_non_null(json_at(replies, "2.error"));
    assert_non_null(json_at(replies, "3.error"));
    assert_json(replies, "4.value", "6");
}

static void the_graph_can_be_walked_before_any_run(void **state) {
    (void)state;
    json_t *replies = gdbg_json(0, WORDS(FED), WORDS("ni -a x", "li -r inverse", "lo x", "li -r -d 1 inverse"));
    assert_json(replies, "0.op", "'Placeholder'");
    assert_json(replies, "0.attributes.dtype", "'float32'");
    assert_json(replies, "1.inputs.0.node", "'gap'");
    assert_json(replies, "1.inputs.1.node", "'total'");
    assert_json(replies, "1.inputs.1.depth", "2");
    assert_int_equal(listed(replies, "2.outputs"), 2);
    assert_int_equal(listed(replies, "3.inputs"), 1);
}

static void run_f_stops_at_the_first_run_that_passes(void **state) {
    (void)state;
    json_t *replies = gdbg_json(0, WORDS(COUNTING), WORDS("run -f has_inf_or_nan", "pt total", "run -t 2"));
    assert_json(replies, "0.run", "3");
    assert_json(replies, "0.stopped", "'filter'");
    assert_json(replies, "1.value", "3");
    assert_json(replies, "2.fetches.0.value", "0.5");
}

static void a_filter_that_never_passes_ends_as_finished(void **state) {
    (void)state;
    json_t *replies = gdbg_json(0, WORDS(COUNTING, "--runs", "6"), WORDS("run -f has_inf_or_nan -fenn inv"));
    assert_json(replies, "0.run", "6");
    assert_json(replies, "0.stopped", "'finished'");
    assert_json(gdbg_json(0, WORDS(MODEL, "--fetch", "two"), WORDS("run -f has_nan")), "0.run", "1");
}

static void filters_of_the_users_own(void **state) {
    (void)state;
    json_t *replies = gdbg_json(0, WORDS(COUNTING, "--filter", "high=node =~ /tot/ and max > 4"), WORDS("run -f high"));
    assert_json(replies, "0.run", "5");
    replies = gdbg_json(0, WORDS(FED), WORDS("filter add wide shape[1] == 3 and nan == 0", "run", "lt -f wide"));
    assert_int_equal(listed(replies, "2.tensors"), 2);
}

static void the_watch_regexes_narrow_what_is_dumped(void **state) {
    (void)state;
    json_t *replies = gdbg_json(
        0, WORDS(FED),
        WORDS("run --node_name_filter tw --op_type_filter Const", "lt", "run --tensor_dtype_filter string", "lt"));
    assert_int_equal(listed(replies, "1.tensors"), 1);
    assert_json(replies, "1.tensors.0.name", "'two:0'");
    assert_json(replies, "3.tensors.0.name", "'word:0'");
}

static void feed_and_fetch_hold_from_the_next_run(void **state) {
    (void)state;
    json_t *replies = gdbg_json(0, WORDS(COUNTING), WORDS("run", "feed gap 4", "fetch two", "pt inverse", "run"));
    assert_json(replies, "3.value", "-0.5");
    assert_json(replies, "4.fetches.0.value", "0.25");
    assert_json(replies, "4.fetches.1.value", "2");
}

static void minibatches_are_dealt_out_in_turn(void **state) {
    (void)state;
    const char *path = scratch_path("rows.npz");
    assert_int_equal(
        program_run(WORDS(MODEL, "--feed", "x=[[1,1,1],[2,2,2],[3,3,3]]", "--fetch", "x", "--batch", "--out", path),
                    NULL)
            .status,
        0);
    json_t *replies =
        gdbg_json(0, WORDS(MODEL, "--feeds", path, "--minibatch", "2", "--fetch", "twice"), WORDS("run", "run", "run"));
    assert_json(replies, "0.fetches.0.value", "[[2,2,2],[4,4,4]]");
    assert_json(replies, "1.fetches.0.value", "[[6,6,6]]");
    assert_json(replies, "2.fetches.0.value", "[[2,2,2],[4,4,4]]");
    replies = gdbg_json(0, WORDS(MODEL, "--feeds", path, "--minibatch", "5", "--fetch", "twice"), WORDS("run -t 2"));
    assert_json(replies, "0.fetches.0.shape", "[3,3]");

    const char *fixed = scratch_model("fixed.pb", "x = Placeholder(dtype=float32, shape=(2,3))");
    struct outcome outcome = program_run(
        WORDS("run", fixed, "--feeds", path, "--minibatch", "2", "--fetch", "x", "--runs", "2", "--batch", "--json"),
        NULL);
    assert_json(outcome.replies, "0.fetches.0.value", "[[1,1,1],[2,2,2]]");
    assert_contains(outcome.err, "leaves out the last 1 of the 3");
}

static void kept_dumps_can_be_inspected(void **state) {
    (void)state;
    const char *root = scratch_path("kept");
    gdbg_json(0, WORDS(COUNTING, "--dump-root", root), WORDS("run", "run", "keep"));
    json_t *replies = gdbg_json(2, WORDS("inspect", root), WORDS("pt total", "goto 1", "pt total", "run"));
    assert_json(replies, "0.value", "2");
    assert_json(replies, "2.value", "1");
    assert_non_null(json_at(replies, "3.error"));
}

static void dumps_are_removed_unless_kept(void **state) {
    (void)state;
    gdbg_json(0, WORDS(COUNTING, "--dump-root", scratch_path("passing")), WORDS("run"));
    assert_false(path_exists(scratch_path("passing")));
}

static void a_dump_root_with_files_in_it_is_refused_and_left_alone(void **state) {
    (void)state;
    assert_ok(folder_create(scratch_path("mine"), 0700));
    const char *precious = scratch_file("mine/thesis.txt", "years of work");
    gdbg_json(2, WORDS(COUNTING, "--dump-root", scratch_path("mine")), NULL);
    assert_true(path_exists(precious));
}

static void past_the_dump_limit_a_tensor_keeps_its_summary(void **state) {
    (void)state;
    const char *const *words = WORDS(MODEL, "--feed", "x=ones[100000,3]", "--fetch", "twice", "--dump-limit", "100k");
    json_t *replies = gdbg_json(0, words, WORDS("run", "lt -n twice"));
    assert_json(replies, "1.tensors.0.mean", "2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lt_gives_dtype_shape_and_health),
        cmocka_unit_test(lt_filters_and_sorts),
        cmocka_unit_test(a_regex_that_would_match_further_in_is_pointed_out),
        cmocka_unit_test(pt_slices_as_numpy_does),
        cmocka_unit_test(pt_elides_a_large_tensor_unless_asked),
        cmocka_unit_test(pt_and_eval_save_what_they_show),
        cmocka_unit_test(an_unknown_tensor_gets_near_names_and_later_commands_still_run),
        cmocka_unit_test(the_graph_can_be_walked_before_any_run),
        cmocka_unit_test(run_f_stops_at_the_first_run_that_passes),
        cmocka_unit_test(a_filter_that_never_passes_ends_as_finished),
        cmocka_unit_test(filters_of_the_users_own),
        cmocka_unit_test(the_watch_regexes_narrow_what_is_dumped),
        cmocka_unit_test(feed_and_fetch_hold_from_the_next_run),
        cmocka_unit_test(minibatches_are_dealt_out_in_turn),
        cmocka_unit_test(kept_dumps_can_be_inspected),
        cmocka_unit_test(dumps_are_removed_unless_kept),
        cmocka_unit_test(a_dump_root_with_files_in_it_is_refused_and_left_alone),
        cmocka_unit_test(past_the_dump_limit_a_tensor_keeps_its_summary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
