// Replays the fuzzers' seeds, and the inputs in corpus/ that once found faults. It needs no libFuzzer.
#include "base/file.h"
#include "base/path.h"
#include "base/vec.h"
#include "tests/fuzz/targets.h"

#define CORPUS_PATIENCE 0.2 // some are endless loops

struct replay {
    const struct fuzz_target *target;
    size_t seeds;
};

// A seed that was refused would leave its fuzzer on the doorstep.
static void expect_acceptance(void *context, struct bytes seed) {
    struct replay *replay = context;
    assert_ok(status_prefix(fuzz_target_run(replay->target, seed, SEED_PATIENCE), "seed %zu", replay->seeds));
    replay->seeds++;
}

static void seeds_are_accepted_and_old_faults_stay_mended(void **state) {
    struct replay replay = {*state};
    replay.target->make_seeds((struct seed_sink){expect_acceptance, &replay});
    assert_true(replay.seeds > 0);

    SCOPED(arena) arena = {0};
    struct path_list paths = {0};
    assert_ok(folder_list(&arena, path_join(&arena, "tests/fuzz/corpus", replay.target->name), "*", &paths));
    for (size_t i = 0; i < paths.count; i++) {
        AUTO(mapped_file) file = NULL;
        assert_ok(mapped_file_open(paths.items[i], &file));
        print_message("%s\n", paths.items[i]);
        status_free(fuzz_target_run(replay.target, file->bytes, CORPUS_PATIENCE));
    }
}

static void no_input_reaches_a_file_outside_the_sandbox(void **state) {
    (void)state;
    const char *victim = scratch_path("victim");
    SCOPED(text) input = {0};
    text_printf(&input, "#0\nversion > ../victim\nversion > %s\nsave %s\n==> ../victim\nx\n==> %s\nx", victim, victim,
                victim);
    assert_fails(fuzz_target_run(&commands_target, text_bytes(&input), SEED_PATIENCE), GDBG_INVALID_ARGUMENT,
                 "outside the sandbox");
    SCOPED(arena) arena = {0};
    struct path_list written = {0};
    assert_ok(folder_list(&arena, scratch_path("."), "victim*", &written));
    assert_int_equal(written.count, 0);
}

int main(void) {
    scratch_prefer_memory();
    AUTO_VEC(struct CMUnitTest) tests = {0};
    assert_ok(VEC_PUSH(&tests, (struct CMUnitTest)cmocka_unit_test(no_input_reaches_a_file_outside_the_sandbox)));
    for (const struct fuzz_target *const *target = fuzz_targets; *target; target++) {
        struct CMUnitTest test = {(*target)->name, seeds_are_accepted_and_old_faults_stay_mended,
                                  .initial_state = (void *)*target};
        assert_ok(VEC_PUSH(&tests, test));
    }
    return _cmocka_run_group_tests("corpus", tests.items, tests.count, NULL, NULL);
}
