// Keeps tensors for later: in memory while they take a small part of what the memory limit leaves, and past that in a
// nameless file in the temporary folder.
#pragma once

#include "base/vec.h"
#include "runtime/tensor/tensor.h"

// A zeroed one is empty.
struct stash {
    VEC(gdbg_tensor *) held;
    uint64_t room; // for more of those, in bytes
    bool has_measured, has_file;
    int file;
    uint64_t file_size;
};
void stash_free(struct stash *stash);

struct stashed {
    gdbg_tensor *held; // the stash's; NULL if it is in the file
    uint64_t offset;
};

// `is_shared` says that something else keeps the tensor alive, so holding it costs nothing.
MUST_USE gdbg_status *stash_put(struct stash *stash, gdbg_tensor *tensor, bool is_shared, struct stashed *out);
MUST_USE gdbg_status *stash_get(const struct stash *stash, struct stashed place, enum dtype dtype,
                                const struct shape *shape, gdbg_tensor **out);
