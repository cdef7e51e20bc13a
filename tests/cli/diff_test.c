// `gdbg diff` in its three forms, and `diff RUN RUN`.
#include "tests/support/program.h"

#include <string.h>

#define X "x = Placeholder(dtype=float32, shape=(3)) "
#define FEED "--feed", "x=[1,2,4]"

// Adds `step` to a variable in each run. `y` is twice its new value, and `steady` never changes.
#define COUNTER(step)                                                                    \
    "v = VariableV2(dtype=float32, shape=())  init = Assign(v, 100.0)  step = " step " " \
    "bump = AssignAdd(v, step)  two = 2.0  y = Mul(bump, two)  steady = Neg(two) "
#define COUNT "--init", "init", "--fetch", "y", "--fetch", "steady"

static const json_t *tensor_named(const json_t *reply, const char *list, const char *name) {
    size_t i = 0;
    const json_t *tensor = NULL;
    json_array_foreach(json_at(reply, list), i, tensor) {
        if (strcmp(json_string_value(json_at(tensor, "name")), name) == 0) return tensor;
    }
    check_failed(__FILE__, __LINE__, "%s has no %s", list, name);
}

#define assert_role(replies, name, role) assert_json(tensor_named(replies, "0.tensors", name), "role", "'" role "'")
#define DIFF(a, b) "diff", scratch_model("a.pb", a), scratch_model("b.pb", b)

static void a_model_agrees_with_itself(void **state) {
    (void)state;
    json_t *replies = gdbg_json(
        0, WORDS("diff", EXAMPLE_MODEL, EXAMPLE_MODEL, "--init", "init", "--target", "train", "--runs", "8"), NULL);
    assert_json(replies, "0.first", "null");
    assert_json(replies, "0.run", "8"); // by which time both hold NaN
    assert_json(replies, "0.only_in_a", "[]");
}

static void the_first_difference_has_its_worst_element(void **state) {
    (void)state;
    const char *const *words = WORDS(DIFF(X "h = Square(x)  y = Neg(h)", X "h = Abs(x)  y = Neg(h)"), FEED);
    json_t *replies = gdbg_json(1, words, NULL);
    assert_json(replies, "0.first.node", "'h'");
    assert_json(replies, "0.first.index", "[2]");
    assert_json(replies, "0.first.max_abs_diff", "12");
    assert_json(replies, "0.first.relative_diff", "0.75");
    assert_json(replies, "0.first.unequal", "2");
    assert_role(replies, "x:0", "agrees");
    assert_role(replies, "y:0", "passes");
    const char *text = program_run(words, NULL).out;
    assert_contains(text, "2 of 3 elements differ, most at [2]: 16 in A, 4 in B");
    assert_contains(text, "The op is Square in A and Abs in B");
}

static void a_second_fault_shows_downstream_of_the_first(void **state) {
    (void)state;
    json_t *replies = gdbg_json(1,
                                WORDS(DIFF(X "h = Square(x)  m = Neg(h)  g = LeakyRelu(m, alpha=0.5)  y = Neg(g)",
                                           X "h = Abs(x)  m = Neg(h)  g = LeakyRelu(m, alpha=0.25)  y = Neg(g)"),
                                      FEED),
                                NULL);
    assert_role(replies, "h:0", "adds");
    assert_role(replies, "m:0", "passes");
    assert_role(replies, "g:0", "adds");
    assert_json(tensor_named(replies, "0.tensors", "g:0"), "own_diff", "0.5");
    assert_role(replies, "y:0", "passes");
}

static void cancellation_amplifies_an_error_within_the_tolerance(void **state) {
    (void)state;
    const char *const *words = WORDS(DIFF("c = 4097.0  y = Sub(c, 4096.0)", "c = 4098.0  y = Sub(c, 4096.0)"));
    json_t *replies = gdbg_json(1, words, NULL);
    assert_json(replies, "0.first.node", "'y'");
    assert_json(replies, "0.first.role", "'amplifies'");
    assert_json(gdbg_json(1, WORDS(words[0], words[1], words[2], "--rtol", "1e-4"), NULL), "0.first.node", "'c'");
    gdbg_json(0, WORDS(words[0], words[1], words[2], "--rtol", "0.5"), NULL);
}

static void every_kind_of_value_is_compared(void **state) {
    (void)state;
    const struct {
        const char *a, *b, *key, *value; // no key if they agree
    } cases[] = {
        {"y = [1.0,nan,inf]", "y = [1.0,nan,inf]"},
        {"y = [1.0,2]", "y = float16[2]{1,2}"},
        {"y = [1.0,nan]", "y = [1.0,2]", "0.first.max_abs_diff", "'inf'"},
        {"y = [inf,1.0]", "y = [-inf,1.0]", "0.first.index", "[0]"},
        {"y = [1.0,2]", "y = float32[1,2]{1,2}", "0.first.shape_b", "[1,2]"},
        {"y = string[2]{'a','b'}", "y = string[2]{'a','c'}", "0.first.index", "[1]"},
        {"y = 'a'", "y = 1", "0.first.node", "'y'"},
        {"y = bool[2]{true,true}", "y = bool[2]{true,false}", "0.first.index", "[1]"},
        {"y = complex64[2]{1,(1,2)}", "y = complex64[2]{1,(1,5)}", "0.first.max_abs_diff", "3"},
        {"y = int64{9007199254740992}", "y = int64{9007199254740993}", "0.first.max_abs_diff", "1"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        json_t *replies =
            gdbg_json(cases[i].key != NULL, WORDS(DIFF(cases[i].a, cases[i].b), "--fetch", "y", "--rtol", "0"), NULL);
        if (cases[i].key) assert_json(replies, cases[i].key, cases[i].value);
    }
}

static void what_has_no_partner_is_named_and_looked_through(void **state) {
    (void)state;
    json_t *replies = gdbg_json(1,
                                WORDS(DIFF(X "h = Square(x)  left = Neg(h)  y = Abs(left)",
                                           X "h = Abs(x)  right = Exp(h)  more = Log(right)  y = Abs(more)")),
                                NULL);
    assert_json(replies, "0.only_in_a.0.name", "'left:0'");
    assert_json(replies, "0.only_in_b.0.name", "'right:0'");
    assert_role(replies, "x:0", "agrees"); // a made-up feed is the same for both
    assert_role(replies, "y:0", "passes");
}

static void a_variable_pairs_with_the_constant_that_froze_it(void **state) {
    (void)state;
    json_t *replies = gdbg_json(1,
                                WORDS(DIFF("w = VarHandleOp(dtype=float32, shape=())  init = AssignVariableOp(w, 3.0) "
                                           "y = Neg(ReadVariableOp(w, dtype=float32))",
                                           "w = 4.0  y = Neg(w)"),
                                      "--init", "init", "--fetch", "y"),
                                NULL);
    assert_json(replies, "0.first.node", "'w'");
    assert_json(replies, "0.first.a", "3");
}

#define LOOP(serial, op)                                                                             \
    "function more_" serial "(i: int32, s: float32) return Less(i, 4) "                              \
    "function body_" serial "(i: int32, s: float32) next = " op "(s, 2.0) return AddV2(i, 1), next " \
    "loop = While(0, 2.0, cond='more_" serial "', body='body_" serial "')  y = Neg(loop:1)"

static void passes_of_a_loop_pair_in_order_whatever_the_functions_serial(void **state) {
    (void)state;
    json_t *replies = gdbg_json(1, WORDS(DIFF(LOOP("17", "Mul"), LOOP("230", "AddV2")), "--fetch", "y"), NULL);
    assert_json(replies, "0.first.node", "'next'");
    assert_json(replies, "0.first.function", "'body_17'");
    assert_json(replies, "0.first.iteration", "1"); // 2 * 2 is 2 + 2
    assert_role(replies, "loop:1", "passes");
}

static void several_runs_stop_at_the_first_that_differs(void **state) {
    (void)state;
    // The steps have no partners. The sums are 0.04 further apart after each run, out of about 100.
    const char *a = COUNTER("0.0"), *b = "v = VariableV2(dtype=float32, shape=())  init = Assign(v, 100.0) "
                                         "other = 0.04  bump = AssignSub(v, other)  two = 2.0  y = Mul(bump, two) "
                                         "steady = Neg(two)";
    json_t *replies = gdbg_json(1, WORDS(DIFF(a, b), COUNT, "--runs", "10"), NULL);
    assert_json(replies, "0.run", "3");
    assert_json(replies, "0.first.node", "'bump'");
    assert_json(gdbg_json(1, WORDS(DIFF(a, b), COUNT, "--runs", "10"), WORDS("pt y")), "0.value", "200");
}

static const char *dump_of(const char *name, const char *model, const char *const *flags, const char *command) {
    const char *words[32] = {"run", scratch_model("dumped.pb", model), "--keep-dumps", "--dump-root",
                             scratch_path(name)};
    for (size_t i = 0; flags[i]; i++) words[5 + i] = flags[i];
    gdbg_json(0, words, WORDS(command, "run"));
    return words[4];
}

static void two_roots_are_compared_run_by_run(void **state) {
    (void)state;
    const char *one = dump_of("one", COUNTER("1.0"), WORDS(COUNT), "run");
    const char *same = dump_of("same", COUNTER("1.0"), WORDS(COUNT), "run");
    const char *other = dump_of("other", COUNTER("2.0"), WORDS(COUNT), "run");
    assert_json(gdbg_json(0, WORDS("diff", one, same), NULL), "0.run", "2");
    json_t *replies = gdbg_json(1, WORDS("diff", one, other), NULL);
    assert_json(replies, "0.run", "1");
    assert_json(replies, "0.first.node", "'step'");
    assert_role(replies, "y:0", "passes");
    assert_role(replies, "steady:0", "agrees");
}

static void a_dump_past_its_budget_is_compared_by_summaries(void **state) {
    (void)state;
    const char *small = dump_of("small", "y = [1.0,2,9]", WORDS("--fetch", "y", "--dump-limit", "1"), "run");
    json_t *replies = gdbg_json(1, WORDS("diff", small, scratch_model("b.pb", "y = [1.0,2,3]")), NULL);
    assert_json(replies, "0.first.by_summary", "true");
    assert_json(replies, "0.first.max_abs_diff", "6");
}

#define NOISY(op)                                                                                  \
    X "v = VariableV2(dtype=float32, shape=(3))  read = Identity(v)  init = Assign(v, [1.0,1,1]) " \
      "noise = RandomUniform([3], dtype=float32)  y = " op "(AddV2(read, noise), x)  train = AssignAdd(v, y)"

static void a_model_repeats_a_dumps_run_from_its_feeds_variables_and_random_numbers(void **state) {
    (void)state;
    const char *dump =
        dump_of("trained", NOISY("Mul"),
                WORDS(FEED, "--init", "init", "--fetch", "y", "--target", "train", "--seed", "5"), "run");
    struct outcome outcome = program_run(WORDS("diff", scratch_model("b.pb", NOISY("Mul")), dump), NULL);
    assert_int_equal(outcome.status, 0);
    assert_contains(outcome.err, "as feeds: x");
    assert_contains(outcome.err, "nothing else set: v");
    assert_contains(outcome.err, "cannot repeat them: noise");
    json_t *replies = gdbg_json(1, WORDS("diff", dump, scratch_model("b.pb", NOISY("Sub"))), NULL);
    assert_json(replies, "0.first.node", "'y'");
    assert_role(replies, "train:0", "passes");
}

static void two_runs_of_a_session_are_compared_and_leave_it_where_it_was(void **state) {
    (void)state;
    const char *root = scratch_path("runs");
    json_t *replies =
        gdbg_json(2, WORDS("run", scratch_model("a.pb", COUNTER("1.0")), COUNT, "--dump-root", root, "--keep-dumps"),
                  WORDS("run", "run", "run", "diff 1 3", "diff 2 2", "diff 1 3 --rtol 0.1", "diff 1 4", "run"));
    assert_json(tensor_named(replies, "3.tensors", "y:0"), "max_abs_diff", "4");
    assert_json(tensor_named(replies, "3.tensors", "y:0"), "role", "'passes'");
    assert_json(replies, "4.first", "null");
    assert_json(replies, "5.first", "null");
    assert_contains(json_string_value(json_at(replies, "6.error.message")), "4");
    assert_json(replies, "7.fetches.0.value", "208");
    json_t *stored = gdbg_json(0, WORDS("inspect", root), WORDS("diff 1 3"));
    assert_json(tensor_named(stored, "0.tensors", "y:0"), "max_abs_diff", "4");
}

static void integers_must_be_equal_whatever_the_tolerance(void **state) {
    (void)state;
    const char *const cases[][2] = {
        {"y = [101,30000]", "y = [102,30000]"},
        {"y = [101,30000]", "y = [101.25,30000]"},
        {"y = int64{9007199254740993}", "y = uint64{9007199254740992}"},
        {"y = int64{9007199254740993}", "y = float64{9007199254740992}"},
        {"y = int64{-1}", "y = uint64{18446744073709551615}"},
        {"y = true", "y = false"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_int_equal(program_run(WORDS(DIFF(cases[i][0], cases[i][1]), "--fetch", "y", "--rtol", "5"), NULL).status,
                         1);
    assert_contains(program_run(WORDS(DIFF(cases[2][0], cases[2][1]), "--fetch", "y"), NULL).out,
                    "It is 9007199254740993 in A, 9007199254740992 in B.");
    gdbg_json(0, WORDS(DIFF("y = int64{9007199254740993}", "y = uint64{9007199254740993}"), "--fetch", "y"), NULL);
}

static void assert_undecided(int status, const char *const *words, const char *reason) {
    json_t *replies = gdbg_json(status, words, NULL);
    assert_json(replies, "0.verdict", status == 3 ? "'failed'" : "'incomplete'");
    assert_contains(json_string_value(json_at(replies, "0.not_compared.0")), reason);
    assert_null(strstr(program_run(words, NULL).out, "agree"));
}

static void what_was_not_compared_is_no_agreement(void **state) {
    (void)state;
    assert_undecided(2, WORDS(DIFF(X "y = Neg(x)  z = Exp(x)", X "p = Abs(x)  q = Square(x)"), FEED),
                     "the fetch y:0 is only in A");
    assert_undecided(2, WORDS(DIFF(X "y = Neg(x)", X "y = Neg(x)  z = Abs(x)"), FEED), "the fetch z:0 is only in B");
    assert_undecided(
        2, WORDS(DIFF(X "y = NoOp(^x, ^a)  a = Neg(x)", X "y = NoOp(^x, ^b)  b = Abs(x)"), FEED, "--target", "y"),
        "every tensor counts");
    assert_undecided(2, WORDS(DIFF("y = Sqrt(-1.0)", "z = Log(-2.0)")), "only by its position");
    const char *list = "y = EmptyTensorList(-1, -1, element_dtype=float32)";
    assert_undecided(2, WORDS(DIFF(list, list), "--fetch", "y"), "is a handle or a variant");

    const char *small = dump_of("summed", "y = [1.0,2,9]", WORDS("--fetch", "y", "--dump-limit", "1"), "run");
    assert_undecided(2, WORDS("diff", small, scratch_model("b.pb", "y = [9.0,2,1]")), "only a summary");
    const char *random = "y = RandomUniform([3], dtype=float32)  z = Neg(y)";
    const char *drawn = dump_of("drawn", random, WORDS("--fetch", "y", "--fetch", "z"), "run");
    assert_undecided(2, WORDS("diff", drawn, scratch_model("b.pb", random)), "y:0 was taken from the dump");
    assert_undecided(2,
                     WORDS("diff", dump_of("two", COUNTER("1.0"), WORDS(COUNT), "run"),
                           dump_of("second", COUNTER("1.0"), WORDS(COUNT), "run -n")),
                     "run 1 is only in A");
}

#define COUNT_WHILE(test, name)                                                                                  \
    "function more(i: int32) " name "_test = " test " return " name "_test "                                     \
    "function body(i: int32) next = AddV2(i, i) return next " name "_loop = While(1, cond='more', body='body') " \
    "y = Const(^" name "_loop, value=1)"

static void loops_of_different_lengths_do_not_agree(void **state) {
    (void)state;
    assert_undecided(2, WORDS(DIFF(COUNT_WHILE("Less(i, 4)", "a"), COUNT_WHILE("Greater(8, i)", "b")), "--fetch", "y"),
                     "3 times in A and 4 in B");
}

#define CHECKED(op) X "h = Neg(x)  y = " op

static void a_failed_or_paused_run_does_not_agree(void **state) {
    (void)state;
    const char *roots[] = {scratch_path("good"), scratch_path("failed"), scratch_path("paused")};
    const char *const models[] = {CHECKED("Abs(h)"), CHECKED("Reshape(h, [2])"), CHECKED("Abs(h)")};
    for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
        gdbg_json(i == 1 ? 3 : 0,
                  WORDS("run", scratch_model("a.pb", models[i]), FEED, "--fetch", "y", "--keep-dumps", "--dump-root",
                        roots[i]),
                  i == 2 ? WORDS("break y", "run", "lt") : WORDS("run"));
    }
    assert_undecided(3, WORDS("diff", roots[0], roots[1]), "B failed");
    assert_undecided(3, WORDS("diff", roots[1], roots[1]), "A failed");
    assert_undecided(2, WORDS("diff", roots[2], roots[0]), "A did not finish");

    json_t *replies = gdbg_json(2, WORDS("run", scratch_model("a.pb", models[0]), FEED, "--fetch", "y"),
                                WORDS("run", "break y", "run", "diff 1 2", "cont", "diff 1 2"));
    assert_json(replies, "3.not_compared.0", "'B did not finish.'");
    assert_json(replies, "5.verdict", "'agree'");
}

static void one_tensor_is_shown_as_each_side_has_it(void **state) {
    (void)state;
    const char *model = scratch_model("count.pb", "v = VariableV2(dtype=float32, shape=())  init = Assign(v, 1.0)"
                                                  "  y = Square(AssignAdd(v, 1.0))");
    json_t *replies = gdbg_json(2, WORDS("run", model, "--init", "init", "--fetch", "y"),
                                WORDS("diff -t y", "run -t 3", "diff 1 3 -t y", "diff -t z", "diff 2", "pt --run 2 y"));
    assert_json(replies, "0.error.message", "'diff: name two runs, as in `diff 1 2`'");
    assert_json(replies, "2.a.value", "4");
    assert_json(replies, "2.b.value", "16");
    assert_json(replies, "3.error.code", "'NotFound'");
    assert_json(replies, "4.error.code", "'InvalidArgument'");
    assert_json(replies, "5.value", "9");
}

#define UPDATED(op)                                                                                                    \
    "w = VarHandleOp(dtype=float32, shape=())  init = AssignVariableOp(w, 3.0)  y = 1.0  train = " op "VariableOp(w, " \
    "y)"

static void an_update_without_an_output_is_compared_by_its_variable(void **state) {
    (void)state;
    json_t *replies = gdbg_json(
        1,
        WORDS(DIFF(UPDATED("AssignAdd"), UPDATED("AssignSub")), "--init", "init", "--fetch", "y", "--target", "train"),
        NULL);
    assert_json(replies, "0.first.node", "'w'");
    assert_json(replies, "0.first.a", "4");
    assert_json(replies, "0.first.b", "2");
}

static void an_all_clear_says_what_it_covers(void **state) {
    (void)state;
    const char *model = X "y = Sqrt(Neg(x))";
    const char *text = program_run(WORDS(DIFF(model, model), "--runs", "2"), NULL).out;
    assert_contains(text, "That covers the fetch y:0, in 2 runs up to run 2, on made-up inputs.");
    assert_contains(text, "1 of the fetches holds NaN");
}

static void mistakes_name_the_side_and_the_word(void **state) {
    (void)state;
    const char *a = scratch_model("a.pb", X "y = Neg(x)"), *b = scratch_model("b.pb", "z = 1.0");
    const char *failing = scratch_model("failing.pb", X "y = CheckNumerics(Log(Neg(x)), message='bad')");
    const struct {
        const char *const *words;
        int status;
        const char *message;
    } cases[] = {
        {WORDS("diff", a), 2, "two words"},
        {WORDS("diff", a, "missing.pb"), 2, "missing.pb"},
        {WORDS("diff", a, scratch_model("two.pb", "p = 1.0  q = 2.0")), 2, "nothing to compare"},
        {WORDS("diff", a, b, "--fetch", "y"), 2, "b.pb"},
        {WORDS("diff", a, a, "--init", "absent"), 2, "absent"},
        {WORDS("diff", a, a, "--feed", "absent=1"), 2, "absent"},
        {WORDS("diff", a, a, "--rtol", "-1"), 2, "--rtol"},
        {WORDS("diff", a, failing, FEED), 3, "failing.pb"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct outcome outcome = program_run(cases[i].words, NULL);
        assert_contains(outcome.err, cases[i].message);
        assert_int_equal(outcome.status, cases[i].status);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_model_agrees_with_itself),
        cmocka_unit_test(one_tensor_is_shown_as_each_side_has_it),
        cmocka_unit_test(the_first_difference_has_its_worst_element),
        cmocka_unit_test(a_second_fault_shows_downstream_of_the_first),
        cmocka_unit_test(cancellation_amplifies_an_error_within_the_tolerance),
        cmocka_unit_test(every_kind_of_value_is_compared),
        cmocka_unit_test(what_has_no_partner_is_named_and_looked_through),
        cmocka_unit_test(a_variable_pairs_with_the_constant_that_froze_it),
        cmocka_unit_test(passes_of_a_loop_pair_in_order_whatever_the_functions_serial),
        cmocka_unit_test(several_runs_stop_at_the_first_that_differs),
        cmocka_unit_test(two_roots_are_compared_run_by_run),
        cmocka_unit_test(a_dump_past_its_budget_is_compared_by_summaries),
        cmocka_unit_test(a_model_repeats_a_dumps_run_from_its_feeds_variables_and_random_numbers),
        cmocka_unit_test(two_runs_of_a_session_are_compared_and_leave_it_where_it_was),
        cmocka_unit_test(integers_must_be_equal_whatever_the_tolerance),
        cmocka_unit_test(what_was_not_compared_is_no_agreement),
        cmocka_unit_test(loops_of_different_lengths_do_not_agree),
        cmocka_unit_test(a_failed_or_paused_run_does_not_agree),
        cmocka_unit_test(an_update_without_an_output_is_compared_by_its_variable),
        cmocka_unit_test(an_all_clear_says_what_it_covers),
        cmocka_unit_test(mistakes_name_the_side_and_the_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
