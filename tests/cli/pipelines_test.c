// tf.data pipelines in the debugger.
#include "tests/support/pipelines.h"

#include <string.h>
#include <unistd.h>

#define IN_ORDER PARSE_FUNCTION RECORDS ITERATE(BATCH(MAP("records", "parse", ROWS), 4)) "out = Sum(next, [0,1]) "
#define MIXED                                                                                                \
    PARSE_FUNCTION RECORDS "parsed = " MAP("records", "parse", ROWS) " mixed = " SHUFFLE("parsed", 10, ROWS) \
        ITERATE(BATCH(REPEAT("mixed", ROWS), 4)) "out = Sum(next, [0,1]) "
#define RUN(graph) "run", scratch_model_of_files(graph), "--init", "start", "--fetch", "out"

static void the_nodes_of_a_map_are_like_any_others(void **state) {
    (void)state;
    scratch_records(10, (struct planted_record){0});
    dialogue(0, WORDS(RUN(IN_ORDER)), {"run", "'fetches.0.value': 7"},
             {"lt -n scaled", "'tensors.3.name': 'scaled:0', 'tensors.4': null"},
             {"pt -n 2 scaled", "'value': [1.5, 0.5]"}, {"break scaled if iteration == 5", ""},
             {"cont", "'run': 2, 'node': 'scaled', 'function': 'parse', 'iteration': 5"},
             {"info args", "'args.0.value': [6, 1]"}, {"backtrace", "'frames.1.node': 'next'"},
             {"inject scaled [100, 0]", ""}, {"finish", "'node': '~Const'"}, {"cont", "'fetches.0.value': 111.5"},
             {"reverse-continue", "'node': 'scaled', 'iteration': 5"}, {"delete 1", ""}, {"exit", ""},
             {"run -p", "'fetches.0.value': 15"}, {"lp -n scaled", "'executions.3.iteration': 7"});
}

static void info_iterators_shows_each_stage(void **state) {
    (void)state;
    scratch_records(30, (struct planted_record){0});
    dialogue(0, WORDS(RUN(MIXED)), {"run -t 2", ""},
             {"info iterators",
              "'iterators.0.name': 'it', 'iterators.0.given': 2, 'iterators.0.last': '~a batch of', "
              "'iterators.0.stages.0.given': 17, 'iterators.0.stages.1.function': 'parse', "
              "'iterators.0.stages.2.state': '9 in a buffer of 10', "
              "'iterators.0.stages.3.state': 'epoch 1, for ever', 'iterators.0.stages.4.stage': 'batch'"},
             {"goto 1", ""}, {"info iterators", "'iterators.0.given': 1, 'iterators.0.stages.0.given': 13"});
}

static void an_error_says_which_record(void **state) {
    (void)state;
    scratch_records(30, (struct planted_record){23, .lacks_n = true});
    dialogue(3, WORDS(RUN(MIXED)),
             {"run -t 9", "'error.node': 'features', 'error.message': '~The pipeline was at record 23 of '"});
}

static void the_end_of_the_data_ends_the_program(void **state) {
    (void)state;
    scratch_records(10, (struct planted_record){0});
    dialogue(0, WORDS(RUN(IN_ORDER)), {"run -t 9", "'run': 3, 'stopped': 'finished', 'fetches.0.value': 10.5"});
    dialogue(3, WORDS(RUN(IN_ORDER), "--runs", "4"), {"run -t 4", "'error.code': 'OutOfRange'"});
}

static void with_no_flags_a_pipeline_runs_if_its_files_are_there(void **state) {
    (void)state;
    scratch_records(10, (struct planted_record){0});
    const char *model = scratch_model_of_files(IN_ORDER);
    struct outcome outcome = program_run(WORDS("run", model, "--batch", "--json"), NULL);
    assert_json(outcome.replies, "0.fetches.0.value", "7");
    assert_non_null(strstr(outcome.err, "Initialising the iterator it with start"));
    dialogue(3, WORDS("run", model, "--fetch", "out"), {"run", "'error.message': '~`--init start`'"});

    const char *optional = scratch_model(
        "optional.pb",
        "it = IteratorV2(shared_name='', container='', " NUMBERS
        ")  start = MakeIterator(" RANGE(3) ", it) "
                                            "out = OptionalHasValue(IteratorGetNextAsOptional(it, " NUMBERS "))");
    dialogue(0, WORDS("run", optional, "--fetch", "out", "--make-up"), {"run", "'fetches.0.value': true"});

    assert_int_equal(unlink(scratch_path("train.tfrecord")), 0);
    outcome = program_run(WORDS("run", model, "--fetch", "next", "--make-up", "--batch"), NULL);
    assert_int_equal(outcome.status, 0);
    assert_non_null(strstr(outcome.err, "train.tfrecord: No such file"));
    assert_non_null(strstr(outcome.err, "Feeding next:0 random"));
    dialogue(3, WORDS(RUN(IN_ORDER)), {"run", "'error.code': 'NotFound', 'error.message': '~--feed next:0=VALUE'"});
}

// Elements of 4 KB are made ahead in threads. The sum of element i is 1024 * i, and element 71 fails.
#define WIDE "output_types=[float32], output_shapes=[(1024)]"
#define PARALLEL                                                                                                      \
    "function widen(i: int64) return Fill([1024], Cast(i, DstT=float32)) "                                            \
    "function work(x: float32) checked = CheckNumerics(Reciprocal(Sub(x, 71.0)), message='pole') "                    \
    "    total = Sum(x, 0, ^checked)  return total "                                                                  \
    "rows = CacheDataset(" MAP(RANGE(99), "widen",                                                                    \
                               WIDE) ", '', " WIDE ") "                                                               \
                                     "mixed = " SHUFFLE("rows", 99, WIDE) ITERATE(BATCH(                              \
                                         "ParallelMapDatasetV2(mixed, int64{-1}, f='work', Targuments=[], " ROWS ")", \
                                         5)) "out = Identity(next) "

static void threads_change_nothing_in_a_parallel_map(void **state) {
    (void)state;
    const char *const *commands =
        WORDS("run -n", "run -n -t 2", "break total", "cont", "reverse-step -t 20", "delete 1", "cont", "run -n -t 20");
    json_t *alone = gdbg_json(3, WORDS(RUN(PARALLEL), "--threads", "1"), commands);
    assert_json(alone, "3.iteration", "15");
    assert_non_null(strstr(json_string_value(json_at(alone, "7.error.message")), "element 71 of"));
    assert_true(json_equal(alone, gdbg_json(3, WORDS(RUN(PARALLEL), "--threads", "3"), commands)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_nodes_of_a_map_are_like_any_others),
        cmocka_unit_test(info_iterators_shows_each_stage),
        cmocka_unit_test(an_error_says_which_record),
        cmocka_unit_test(the_end_of_the_data_ends_the_program),
        cmocka_unit_test(with_no_flags_a_pipeline_runs_if_its_files_are_there),
        cmocka_unit_test(threads_change_nothing_in_a_parallel_map),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
