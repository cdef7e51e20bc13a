// Reads checkpoints of both kinds: a bundle (PREFIX.index and its data files), or the older file that holds everything.
#pragma once

#include "base/input_files.h"
#include "runtime/checkpoint/region.h"

struct checkpoint;

// For the older kind, `prefix` is the file, or a pattern that matches its shards. Every error names a file.
MUST_USE gdbg_status *checkpoint_open(const char *prefix, struct checkpoint **out);
void checkpoint_close(struct checkpoint *checkpoint);
DEFINE_AUTO(checkpoint, checkpoint_close)

MUST_USE gdbg_status *checkpoint_note_files(struct checkpoint *checkpoint, struct input_files *files);

// Appends the keys of all its tensors, which last as long as it does.
typedef VEC(struct bytes) checkpoint_key_list;
MUST_USE gdbg_status *checkpoint_list_keys(struct checkpoint *checkpoint, checkpoint_key_list *out);

// What to read.
struct checkpoint_request {
    struct bytes key;
    struct bytes slice; // as region_parse takes it; empty for the whole tensor
    enum dtype dtype;
};

// The shape that reading would give, from the index alone. NotFound if there is no such key; InvalidArgument if the
// stored tensor has another dtype, or is not what the slice takes it for.
MUST_USE gdbg_status *checkpoint_probe(struct checkpoint *checkpoint, const struct checkpoint_request *request,
                                       struct shape *out);
MUST_USE gdbg_status *checkpoint_read(struct checkpoint *checkpoint, const struct checkpoint_request *request,
                                      gdbg_tensor **out);
