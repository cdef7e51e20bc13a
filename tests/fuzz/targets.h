// What the fuzzers feed, and the sound inputs that they start from. README.md says how to run them.
#pragma once

#include "base/text.h"
#include "tests/support/check.h"

struct seed_sink {
    void (*take)(void *context, struct bytes seed);
    void *context;
};

struct fuzz_target {
    const char *name;
    // Runs in the sandbox, where the input has been unpacked as an archive; `opening` is its opening text, with a NUL
    // after it. A seed must give no error.
    gdbg_status *(*run)(struct bytes opening);
    void (*make_seeds)(struct seed_sink sink);
    void (*prepare)(void); // before each run, outside the sandbox; may be NULL
};

extern const struct fuzz_target graph_target, onnx_target, model_target, capture_target, dump_target, commands_target,
    value_target, expression_target;
extern const struct fuzz_target *const fuzz_targets[]; // ends with NULL

#define SEED_PATIENCE 60.0

// `patience` is the watchdog's.
MUST_USE gdbg_status *fuzz_target_run(const struct fuzz_target *target, struct bytes input, double patience);

// For make_seeds: an opening text and copies of files or folders, given as name, path, name, path...
#define seed_of_files(sink, opening, ...) seed_give_files(sink, opening, (const char *const[]){__VA_ARGS__, NULL})
void seed_give_files(struct seed_sink sink, const char *opening, const char *const *names_and_paths);
void seed_give_text(struct seed_sink sink, const struct text *text);
