#include "tests/support/program.h"

// `again` runs three times. `a/big` has 40,000 bytes and `a/sum` has 4.
#define MODEL                                                   \
    "function more(i: int32) return Less(i, 3) "                \
    "function body(i: int32) again = AddV2(i, 1) return again " \
    "loop = While(0, cond='more', body='body') "                \
    "dims = [100,100]  one = 1.0  axes = [0,1]  a/big = Fill(dims, one)  a/sum = Sum(a/big, axes)"
#define RUN "run", scratch_model("profiled.pb", MODEL), "--fetch", "loop", "--fetch", "a/sum"

static double number_at(const json_t *root, const char *path) {
    assert_true(json_is_number(json_at(root, path)));
    return json_number_value(json_at(root, path));
}

static void each_execution_is_listed_with_its_place_and_bytes(void **state) {
    (void)state;
    json_t *replies = gdbg_json(0, WORDS(RUN), WORDS("run -p -t 2", "lp -n again", "lp -t Fill", "lp -d /job:other"));
    assert_json(replies, "1.run", "2");
    assert_json(replies, "1.total.executions", "3");
    assert_json(replies, "1.executions.2.function", "'body'");
    assert_json(replies, "1.executions.2.iteration", "2");
    assert_json(replies, "2.executions.0.output_bytes", "40000");
    assert_true(number_at(replies, "2.executions.0.op_time_us") <= number_at(replies, "2.executions.0.exec_time_us"));
    assert_json(replies, "3.executions", "[]");
}

static void totals_add_up_by_op_and_by_scope(void **state) {
    (void)state;
    json_t *replies = gdbg_json(0, WORDS(RUN),
                                WORDS("run -p", "lp -g op_type -t Less", "lp -g scope -s output_bytes -r", "lp -n a/"));
    assert_json(replies, "1.groups.0.name", "'Less'");
    assert_json(replies, "1.groups.0.executions", "4");
    assert_json(replies, "2.groups.0.name", "'a'");
    assert_json(replies, "2.groups.0.output_bytes", "40004");
    double parts = number_at(replies, "3.executions.0.op_time_us") + number_at(replies, "3.executions.1.op_time_us");
    assert_float_equal(number_at(replies, "2.groups.0.op_time_us"), parts, 0.01 + parts * 1e-6);
}

static void intervals_choose_by_time(void **state) {
    (void)state;
    json_t *replies = gdbg_json(
        2, WORDS(RUN), WORDS("run -p", "lp", "lp -o [0,1000s)", "lp -e >1000s", "lp -o <=1000000ms", "lp -o 5"));
    assert_true(json_equal(json_at(replies, "1"), json_at(replies, "2")));
    assert_json(replies, "3.executions", "[]");
    assert_true(json_equal(json_at(replies, "1"), json_at(replies, "4")));
    assert_contains(json_string_value(json_at(replies, "5.error.message")), "'5' is not an interval");
}

static void the_trace_nests_a_loops_nodes_inside_it(void **state) {
    (void)state;
    const char *path = scratch_path("trace.json");
    char command[4096];
    snprintf(command, sizeof command, "lp -n loop|again -w %s", path);
    gdbg_json(0, WORDS(RUN), WORDS("run -p", command));
    json_auto_t *trace = json_load_file(path, 0, NULL);
    assert_json(trace, "traceEvents.0.args.name", "'MainThread'");
    assert_json(trace, "traceEvents.1.name", "'loop'");
    assert_json(trace, "traceEvents.4.name", "'again'");
    assert_json(trace, "traceEvents.4.ph", "'X'");
    assert_true(number_at(trace, "traceEvents.1.ts") <= number_at(trace, "traceEvents.2.ts"));
    assert_true(number_at(trace, "traceEvents.4.ts") <=
                number_at(trace, "traceEvents.1.ts") + number_at(trace, "traceEvents.1.dur"));
}

static void a_missing_or_partial_profile_says_so(void **state) {
    (void)state;
    json_t *replies =
        gdbg_json(2, WORDS(RUN), WORDS("run", "lp", "tbreak a/sum", "run -p", "cont", "lp", "run -p", "lp"));
    assert_contains(json_string_value(json_at(replies, "1.error.message")), "`run -p`");
    assert_json(replies, "5.complete", "false");
    assert_json(replies, "7.complete", "true");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_execution_is_listed_with_its_place_and_bytes),
        cmocka_unit_test(totals_add_up_by_op_and_by_scope),
        cmocka_unit_test(intervals_choose_by_time),
        cmocka_unit_test(the_trace_nests_a_loops_nodes_inside_it),
        cmocka_unit_test(a_missing_or_partial_profile_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
