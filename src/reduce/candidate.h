// An excerpt that has been written to a temporary folder and opened again, so that what is judged is what the user
// gets.
#pragma once

#include "base/path.h"
#include "runtime/rewrite/excerpt_model.h"
#include "src/reduce/fault.h"

struct program_size {
    size_t nodes;
    uint64_t runs;
    uint64_t bytes; // of a candidate's files
};
bool program_is_larger(struct program_size a, struct program_size b);

struct candidate {
    const char *folder;
    struct path_list files; // of the capture; a user's command may add others
    struct program_size size;
    struct debugger_options options;
    struct notifier notifier;
    struct debugger *debugger;
    struct program_fault fault;
    struct arena arena;
};
// Removes its folder too.
void candidate_free(struct candidate *candidate);
DEFINE_AUTO(candidate, candidate_free)

// `folder` is made. It runs on the device and with the seed of `original`, and prints nothing.
MUST_USE gdbg_status *candidate_new(const struct excerpt *excerpt, const struct excerpt_model *made, const char *folder,
                                    const struct debugger *original, struct candidate **out);

// After a run: gives an ONNX model's outputs the shapes that they had, without which ONNX's checker refuses it.
MUST_USE gdbg_status *candidate_declare_outputs(const struct candidate *candidate, struct model *written);

// Copies the capture into a folder that exists, for its owner's eyes only. If that fails, it leaves nothing there.
MUST_USE gdbg_status *candidate_copy_to(const struct candidate *candidate, const char *folder);
