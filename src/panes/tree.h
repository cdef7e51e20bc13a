// The current run's tensors as a listing: a tree of layers, or flat, sorted and narrowed by a regex.
#pragma once

#include "src/panes/listing.h"

enum tree_order { ORDER_TIME, ORDER_NAME, ORDER_OP, ORDER_SIZE, ORDER_MAGNITUDE, ORDER_COUNT };
extern const char *const tree_order_names[ORDER_COUNT];

struct tree_shape {
    enum tree_order order;
    bool reversed;
    bool layers;               // while it is neither sorted nor narrowed
    bool plumbing;             // is listed too, as it always is among those that a command chose
    bool chosen;               // only the tensors that a command chose are listed; once unset it stays so
    const struct regex *regex; // borrowed, and searched for in the name, module and op; NULL lets all through
};

struct tensors_topic;

// Lists the tensors of a topic, or all if it is NULL. With `earlier`, a tree of another moment, it takes that one's
// shape and its open folds, and starts on the same row.
MUST_USE gdbg_status *tree_new(struct shell *shell, const struct tensors_topic *topic, const struct listing *earlier,
                               struct listing **out);

struct tree_shape tree_shape(const struct listing *listing);
// The cursor stays on its tensor, unless the order changes or that is no longer listed.
MUST_USE gdbg_status *tree_reshape(struct listing *listing, struct tree_shape shape);

// Whether a tensor that is listed holds NaN or Inf.
bool tree_has_bad(const struct listing *listing);

// Whether the cursor is on a fold, and on one that is open.
bool tree_is_on_fold(const struct listing *listing, bool *is_open);

// Opens every fold, or closes them all if none is closed.
void tree_toggle_folds(struct listing *listing);
