// The columns that every listing has: time, name, op, dtype and shape, a health bar, and the range of values.
#pragma once

#include "src/views/summary.h"

// Widths; a column of 0 is left out.
struct columns {
    size_t time, name, op, type, bar, values;
    bool terse; // "f32" for "float32"
};

// What a row shows besides its name.
struct cells {
    const char *op;
    const struct dump_entry *entry; // may be NULL; with a note, it is the sum of a group of tensors
    const char *note;               // in place of the dtype and shape; may be NULL
    size_t bad_tensors;             // in the group
    uint64_t time;                  // microseconds since the run's first tensor
};

// Widens the columns, which start zeroed, to suit one more row.
void columns_suit(struct columns *wanted, size_t name_width, struct cells cells);
// Narrows and drops columns until they fit.
struct columns columns_fit(struct columns wanted, size_t width);

// Each title's link is the name of the order that suits its column.
void columns_draw_heading(const struct columns *columns, const char *name, struct row *row);
// A name that is too long loses its middle, after the first `lead` spans.
void columns_draw(const struct columns *columns, const struct row *name, size_t lead, struct cells cells,
                  struct row *row);

// Adds `width` marks in proportion: - negative, 0 zero, + positive, I infinite, N NaN, and a dot for finite elements of
// which a dump says no more. Any that occurs gets one.
void row_add_health_bar(struct row *row, const struct dump_entry *entry, size_t width);
