// Past each limit of docs/limits.md, gdbg refuses quickly and says which one it was.
#include "tests/support/program.h"

static void a_tensor_over_the_memory_limit_is_refused(void **state) {
    (void)state;
    const char *model = scratch_model("big.pb", "n = Placeholder(dtype=int32)  big = Fill(n, 1.0)  sum = Sum(big, 0)");
    json_t *replies = gdbg_json(3, WORDS("run", model, "--memory-limit", "64M", "--feed", "n=[20000000]"),
                                WORDS("run -n", "feed n [1000]", "run -n"));
    assert_json(replies, "0.error.code", "'ResourceExhausted'");
    assert_json(replies, "0.error.node", "'big'");
    assert_contains(json_string_value(json_at(replies, "0.error.message")), "--memory-limit of 64M");
    assert_json(replies, "2.fetches.0.value", "1000");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tensor_over_the_memory_limit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
