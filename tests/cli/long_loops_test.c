// Going back in loops that are long enough for snapshots to be taken within the run.
#include "tests/support/pipelines.h"

#include "base/text.h"

#include <inttypes.h>

enum { PASSES = 200000, MOVES = SEEDED_ROUNDS(30) };

#define COUNTER "v = VarHandleOp(dtype=int64, shape=(), shared_name='v')  init = AssignVariableOp(v, int64{0}) "

// In pass i of each, `total` adds i to the sum of the numbers below it, and afterwards v goes up by 1.
#define BODY "total = AddV2(sum, i)  count = AssignAddVariableOp(handle, int64{1}, ^total) "
#define FOR_LOOP                                                                                                    \
    "function body(sum: int64, i: int64, handle: resource) " BODY "return total, ^count " COUNTER                   \
    "out = ReduceDataset(" RANGE(200000) ", int64{0}, v, f='body', Tstate=[int64], Targuments=[resource], " NUMBERS \
                                         ") "
#define WHILE_LOOP                                                                         \
    "function more(sum: int64, i: int64, handle: resource) return Less(i, int64{200000}) " \
    "function body(sum: int64, i: int64, handle: resource) " BODY                          \
    "    return total, AddV2(i, int64{1}), handle, ^count " COUNTER                        \
    "out = While(int64{0}, int64{0}, v, cond='more', body='body') "
#define RUN(graph) "run", scratch_model("loop.pb", graph), "--init", "init", "--fetch", "out"

static int64_t sum_below(int64_t pass) { return pass * (pass - 1) / 2; }

static int64_t draw(uint64_t *seed, int64_t limit) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(*seed >> 33) % limit;
}

static void expect_number(const json_t *replies, size_t reply, const char *path, int64_t wanted) {
    const json_t *got = json_at(json_array_get(replies, reply), path);
    assert_non_null(got);
    assert_int_equal((int64_t)json_number_value(got), wanted);
}

// A seeded property. Half way through, an injection changes what follows it, and nothing before.
static void wander(const char *const *words, uint64_t seed) {
    enum { INJECTED = 1000 };
    int64_t passes[MOVES], changed_at = PASSES / 2 + draw(&seed, 1000);
    SCOPED(text) script = {0};
    text_add(&script, "run -n\nbreak total\n");
    for (size_t move = 0; move < MOVES; move++) {
        bool injects = move == MOVES / 2, steps_back = !injects && move && passes[move - 1] && draw(&seed, 3) == 0;
        passes[move] = injects ? changed_at : steps_back ? passes[move - 1] - 1 : draw(&seed, PASSES);
        if (steps_back)
            text_add(&script, "reverse-continue\n");
        else
            text_printf(&script, "goto -i %" PRId64 " --node total\n", passes[move]);
        text_add(&script, "info args\ninfo variables\n");
        text_printf(&script, injects ? "inject total %" PRId64 "\n" : "version\n",
                    sum_below(changed_at + 1) + INJECTED);
    }
    json_t *replies = program_run(words, text_string(&script)).replies;
    for (size_t move = 0; move < MOVES; move++) {
        bool is_changed = move > MOVES / 2 && passes[move] > changed_at;
        expect_number(replies, 2 + 4 * move, "iteration", passes[move]);
        expect_number(replies, 3 + 4 * move, "args.0.value", sum_below(passes[move]) + (is_changed ? INJECTED : 0));
        expect_number(replies, 4 + 4 * move, "variables.0.value", passes[move]);
    }
}

static void any_pass_is_as_it_was(void **state) {
    (void)state;
    wander(WORDS(RUN(FOR_LOOP), "--json"), 1);
    wander(WORDS(RUN(WHILE_LOOP), "--json"), 2);
    wander(WORDS(RUN(FOR_LOOP), "--json", "--history-limit", "20K"), 3);
}

static void steps_back_cross_passes_and_snapshots(void **state) {
    (void)state;
    dialogue(0, WORDS(RUN(FOR_LOOP)), {"run -n", "'fetches.0.value': 19999900000"},
             {"reverse-step", "'node': 'count', 'iteration': 199999"},
             {"reverse-step -t 600000", "'node': 'count', 'iteration': 99999"},
             {"info variables", "'variables.0.value': 99999"}, {"goto -i 7", "'node': 'count', 'iteration': 7"},
             {"cont", "'fetches.0.value': 19999900000"}, {"run -n", ""}, {"goto 1 -i 150000 --node count", "'run': 1"},
             {"info variables", "'variables.0.value': 150000"});
}

static void a_pass_that_is_not_there_is_refused(void **state) {
    (void)state;
    dialogue(2, WORDS(RUN(WHILE_LOOP)), {"run -n", ""}, {"goto -i 5", "'error.message': '~--node NODE'"},
             {"goto -i 5 --node total", "'iteration': 5"}, {"goto -i 200000", "'error.code': 'OutOfRange'"},
             {"info args", "'args.1.value': 5"});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_pass_is_as_it_was),
        cmocka_unit_test(steps_back_cross_passes_and_snapshots),
        cmocka_unit_test(a_pass_that_is_not_there_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
