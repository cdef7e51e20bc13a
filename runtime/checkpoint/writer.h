// Writes checkpoints that TensorFlow reads. No file is replaced until all are complete.
#pragma once

#include "runtime/checkpoint/region.h"

// A tensor to save, or a piece of one: several items may share a key if their regions differ.
struct checkpoint_item {
    struct bytes key;
    const gdbg_tensor *tensor;
    struct region region;
};

// `slice` is as region_parse takes it, or empty. The item borrows the key and the tensor.
MUST_USE gdbg_status *checkpoint_item_make(struct bytes key, struct bytes slice, const gdbg_tensor *tensor,
                                           struct checkpoint_item *out);

// Orders items by key, and checks that those with one key are separate pieces of one tensor. The writers call it.
MUST_USE gdbg_status *checkpoint_sort_items(struct checkpoint_item *items, size_t count);

// PREFIX.index and one data file, in a folder that is made if need be.
MUST_USE gdbg_status *checkpoint_write_bundle(const char *prefix, struct checkpoint_item *items, size_t count);
MUST_USE gdbg_status *checkpoint_write_single_file(const char *path, struct checkpoint_item *items, size_t count);

// Makes one bundle of several, whose data files become its own and whose indexes are removed.
MUST_USE gdbg_status *checkpoint_merge_bundles(const char *const *sources, size_t count, const char *prefix);
