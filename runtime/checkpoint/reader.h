// What checkpoint.c needs from each kind of checkpoint.
#pragma once

#include "base/arena.h"
#include "base/strmap.h"
#include "runtime/checkpoint/checkpoint.h"
#include "runtime/checkpoint/sorted_table.h"

// A part of a tensor that is stored on its own. Most tensors have one, which is all of them.
struct stored_piece {
    struct region region;
    struct sorted_table *table;
    struct bytes key; // in that table
    const struct stored_piece *next;
};

struct stored_tensor {
    enum dtype dtype; // DT_INVALID if gdbg does not know it
    struct shape shape;
    const struct stored_piece *pieces;
};

struct checkpoint {
    struct arena arena;
    const char *prefix;
    const struct checkpoint_kind *kind;
    VEC(struct sorted_table *) tables; // a bundle's index, or each shard of the older kind
    struct strmap tensors;             // the stored_tensors that have been found, by key
    checkpoint_key_list keys;          // of those

    // A bundle's data files are mapped one at a time.
    int shard_count, mapped_shard;
    const char *shard_path;
    struct mapped_file *shard;
};

// The functions work on a checkpoint whose tables are open.
struct checkpoint_kind {
    gdbg_status *(*start)(struct checkpoint *checkpoint);
    // Adds the tensor to checkpoint->tensors if there is one. NULL if `start` has added them all.
    gdbg_status *(*find)(struct checkpoint *checkpoint, struct bytes key);
    // `value` is what the piece's table holds under its key.
    gdbg_status *(*read)(struct checkpoint *checkpoint, const struct stored_piece *piece, struct bytes value,
                         enum dtype dtype, gdbg_tensor **out);
};
extern const struct checkpoint_kind bundle_kind, single_file_kind;

// The entry of checkpoint->tensors for `key`, made if it is new.
MUST_USE gdbg_status *checkpoint_note_tensor(struct checkpoint *checkpoint, struct bytes key, int64_t dtype_number,
                                             const Pb__TensorShapeProto *shape, struct stored_tensor **out);
// Adds a piece that `table` holds. Without a `slice` it is the whole tensor, under the tensor's own key.
MUST_USE gdbg_status *checkpoint_note_piece(struct checkpoint *checkpoint, struct bytes key,
                                            struct stored_tensor *tensor, struct sorted_table *table,
                                            const Pb__TensorSliceProto *slice);
