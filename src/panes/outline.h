// Folds that open and close, and the rows that this leaves. Once it is built, nothing here goes through the items, so
// folding costs much the same whatever their number.
#pragma once

#include "src/views/fold_rows.h"

// A zeroed one has no rows.
struct outline {
    struct folds folds;
    struct fold_table table;
    size_t row_count;

    // Private. Items have places from top to bottom, and a closed fold covers the places of all that it holds. A binary
    // tree over the places counts those that are covered.
    struct outline_span {
        size_t place, end;
    } * spans;           // by item
    size_t *items;       // by place
    size_t *entry_items; // by entry
    size_t entry_count, leaf_count;
    struct outline_cell {
        uint32_t hidden, era;
        uint8_t covers;
        bool is_closed; // of the item that has the cell's index
    } * cells, *all_closed;
    uint32_t era; // a cell of an earlier one is as when all folds were last opened or closed
    bool were_closed;
};

// The arguments are those of folds_build.
MUST_USE gdbg_status *outline_build(struct outline *outline, struct folding folding, const struct layer_map *map,
                                    const struct dump *dump, const size_t *entries, size_t count);
void outline_free(struct outline *outline);

static inline const struct fold_item *outline_item(const struct outline *outline, size_t item) {
    return &outline->folds.items.items[item];
}
// FOLDS_ROOT past the last row.
size_t outline_item_at(const struct outline *outline, size_t row);
// The row of an item, or else of the closed fold that hides it.
size_t outline_row_of(const struct outline *outline, size_t item);
// The item of one of the dump's entries, or of a fold with that key; FOLDS_ROOT if there is none.
size_t outline_find_entry(const struct outline *outline, size_t entry);
size_t outline_find_fold(const struct outline *outline, uint64_t key);

bool outline_is_open(const struct outline *outline, size_t item);
// A fold whose only child is a fold opens and closes with that.
void outline_set_open(struct outline *outline, size_t item, bool open);
void outline_set_all_open(struct outline *outline, bool open);
// Opens the folds that hide an item.
void outline_reveal(struct outline *outline, size_t item);
// Opens and closes folds as the user has done with their like in another.
MUST_USE gdbg_status *outline_imitate(struct outline *outline, const struct outline *other);
