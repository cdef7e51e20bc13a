#include "tests/fuzz/targets.h"

#include "base/memory.h"
#include "tests/fuzz/archive.h"
#include "tests/fuzz/sandbox.h"
#include "tests/fuzz/watchdog.h"

const struct fuzz_target *const fuzz_targets[] = {&graph_target,   &onnx_target,       &model_target,
                                                  &capture_target, &dump_target,       &commands_target,
                                                  &value_target,   &expression_target, NULL};

gdbg_status *fuzz_target_run(const struct fuzz_target *target, struct bytes input, double patience) {
    if (target->prepare) target->prepare();
    sandbox_enter();
    struct bytes opening = archive_unpack(input.size ? input : bytes_of(""));
    AUTO_FREE char *copy = memory_string(opening);
    watchdog_start(patience);
    gdbg_status *status = copy ? target->run((struct bytes){copy, opening.size}) : status_no_memory();
    watchdog_stop();
    sandbox_leave();
    return status;
}

void seed_give_text(struct seed_sink sink, const struct text *text) {
    assert_ok(text_status(text));
    sink.take(sink.context, text_bytes(text));
}

void seed_give_files(struct seed_sink sink, const char *opening, const char *const *names_and_paths) {
    SCOPED(text) seed = {0};
    text_add(&seed, opening);
    for (const char *const *pair = names_and_paths; *pair; pair += 2) archive_add_copy(&seed, pair[0], pair[1]);
    seed_give_text(sink, &seed);
}
