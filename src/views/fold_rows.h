// The rows of a tree of layers and tensors.
#pragma once

#include "src/layers/folds.h"
#include "src/views/columns.h"

enum { FOLDS_INDENT = 2 };
#define LAYERS_TITLE "layer or tensor"

// What it takes to draw the items of some folds. A zeroed one is empty.
struct fold_table {
    struct columns columns; // that suit every item
    struct name_census names;
};

MUST_USE gdbg_status *fold_table_init(struct fold_table *table, const struct folds *folds);
void fold_table_free(struct fold_table *table);

// A layer's label, a function's own name, or what a tensor's folds leave of its name, or its key in the signature.
// `suffix` gets a tensor's slot.
struct bytes fold_item_name(const struct fold_item *item, char suffix[static 12]);
// Its op, type and values. Their words are kept in `storage`.
struct fold_words {
    char op[64], note[48];
};
struct cells fold_item_cells(const struct folds *folds, const struct fold_item *item, struct fold_words *storage);

// `start` is the time from which times count.
void fold_table_draw(const struct fold_table *table, const struct folds *folds, size_t index, bool open, uint64_t start,
                     size_t width, struct row *row);
