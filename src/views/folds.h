// Tensors grouped by call, loop, loop pass, and module or name scope: a tree of folds that open and close.
#pragma once

#include "src/views/columns.h"

// Items refer to each other by index. The first holds all the others, and also stands for none.
enum { FOLDS_ROOT = 0, FOLDS_INDENT = 2 };

struct tensor_fold {
    enum { FOLD_SCOPE, FOLD_MODULE, FOLD_CALL, FOLD_LOOP, FOLD_PASS } kind;
    bool open;
    struct bytes label;
    const char *op;
    size_t tensor_count, bad_count, child_count, last_child;
    struct dump_entry sum; // the counts and the range of all that it holds
};

struct fold_item {
    size_t parent, first_child, next;
    const struct dump_entry *entry; // a fold's is its first
    struct tensor_fold *fold;       // NULL for a tensor
    size_t depth, name_start;       // a tensor's name starts after the scopes that hold it
};

struct folding {
    bool passes; // each pass of a loop has a fold of its own
    bool scopes; // tensors are folded by module, or else at the slashes of their names
    bool open;   // at first, scopes and loops too
};

// A zeroed one has no items.
struct folds {
    struct folding folding;
    VEC(struct fold_item) items;
    struct columns columns; // that suit every item
    struct arena arena;
};

// Replaces the items with those for some of a dump's entries, which stay in the order given as far as folds allow.
MUST_USE gdbg_status *folds_build(struct folds *folds, struct folding folding, const struct dump *dump,
                                  const size_t *entries, size_t count);
void folds_free(struct folds *folds);

// The item after `index` from top to bottom, inside it only if `descend`; FOLDS_ROOT after the last.
size_t folds_next(const struct folds *folds, size_t index, bool descend);
// The outermost closed fold that hides an item, or else the item.
size_t folds_visible_holder(const struct folds *folds, size_t index);

// `start` is the time from which times count.
void folds_draw_item(const struct folds *folds, size_t index, uint64_t start, size_t width, struct row *row);
