// Rows of nodes or tensors with a cursor: the tensor list, the graph, the variables, the steps of a paused run. Only
// the rows that are asked for are drawn. Once the debugger has moved, a listing can only be freed, or shown to
// tree_new.
#pragma once

#include "src/panes/pick.h"

struct listing {
    const struct listing_class *class;
    struct shell *shell;
    size_t count, cursor;
};

struct listing_class {
    void (*draw_heading)(const struct listing *listing, size_t width, struct row *row); // may be NULL
    void (*draw)(const struct listing *listing, size_t index, size_t width, struct row *row);
    struct pick (*pick)(const struct listing *listing, size_t index);
    // A few words on the whole.
    void (*summarise)(const struct listing *listing, struct row *row);
    void (*free)(struct listing *listing);

    // These may be NULL.
    // Left (-1), right (1) or into (0) the row under the cursor. `*handled` stays false if it has nothing to do there.
    gdbg_status *(*walk)(struct listing *listing, int direction, bool *handled);
    // In place of listing_find's way, which goes through the rows.
    bool (*find)(struct listing *listing, const struct regex *regex, int direction);
    // In place of preview_describe's rows.
    gdbg_status *(*describe)(const struct listing *listing, size_t width, size_t height, struct page *page);
    // Its folds, for another listing to imitate.
    const struct outline *(*outline)(const struct listing *listing);
    // Of each row, if that is more than one. Then `draw` gets the number of a line, and marks the cursor itself.
    size_t lines;
};

void listing_close(struct listing *listing);
DEFINE_AUTO(listing, listing_close)

// What is under the cursor.
struct pick listing_pick(const struct listing *listing);
// Puts the cursor on the next (1) or previous (-1) row that matches, or without a regex that has NaN or Inf. It goes
// round the end, and is false if there is none.
bool listing_find(struct listing *listing, const struct regex *regex, int direction);
// Fills the detail pane.
MUST_USE gdbg_status *listing_describe(const struct listing *listing, size_t width, size_t height, struct page *page);
