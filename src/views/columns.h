// The columns that every listing has: time, name, op, dtype and shape, a health bar, and the range of values.
#pragma once

#include "src/views/short_names.h"
#include "src/views/summary.h"

// Widths; a column of 0 is left out.
struct columns {
    size_t time, name, op, type, bar, values;
    bool terse;        // "f32" for "float32"
    size_t terse_type; // what the type would take then
    size_t usual_name; // what the name takes in the rows that matter most; 0 if they all do
};

// What a row shows besides its name.
struct cells {
    const char *op;
    const struct dump_entry *entry; // may be NULL; with a note, it is the sum of a group of tensors
    const char *note;               // in place of the dtype and shape; may be NULL
    size_t bad_tensors;             // in the group that it stands for
    uint64_t time;                  // microseconds since the run's first tensor
};

// Widens the columns, which start zeroed, to suit one more row.
void columns_suit(struct columns *wanted, size_t name_width, struct cells cells);
// Narrows and drops columns until they fit. The shapes are the last to go, and go whole.
struct columns columns_fit(struct columns wanted, size_t width);

// Each title's link is the name of the order that suits its column.
void columns_draw_heading(const struct columns *columns, const char *name, struct row *row);
// The name is the span after the first `lead`. If it is too long it keeps what tells it from the others in `names`,
// which may be NULL. A shape that is too long pushes the rest of its row along.
void columns_draw(const struct columns *columns, const struct name_census *names, const struct row *name, size_t lead,
                  struct cells cells, struct row *row);
// Parts of that, for rows of other forms.
void row_add_fitted_name(struct row *row, const struct name_census *names, const struct row *name, size_t lead,
                         size_t width);
void row_add_cell_type(struct row *row, struct cells cells, bool terse);
void row_add_cell_values(struct row *row, struct cells cells, size_t width);

// Adds `width` marks in proportion: - negative, 0 zero, + positive, I infinite, N NaN, and a dot for finite elements of
// which a dump says no more. Any that occurs gets one.
void row_add_health_bar(struct row *row, const struct dump_entry *entry, size_t width);
