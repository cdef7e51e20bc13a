// Splits a CSV file into cells, whatever its line ends and separator.
#pragma once

#include "base/text.h"
#include "base/vec.h"

struct csv_row {
    struct bytes *cells; // without their quotes, or the space around them
    size_t width;
    size_t line;        // in the file, from 1
    size_t blank_above; // the number of a blank line between this row and the one before, or 0
};

// Blank lines and comments make no rows. A zeroed one is empty.
struct csv_table {
    struct text text; // as UTF-8; the cells point into it
    VEC(struct bytes) cells;
    VEC(struct csv_row) rows;
    char separator; // a space stands for any run of spaces and tabs; NUL for none
};

// Spaces separate cells, and `# ` starts a comment, only if `numeric`. `table` must be freed even after a failure.
MUST_USE gdbg_status *table_parse(struct bytes contents, bool numeric, struct csv_table *table);
void csv_table_free(struct csv_table *table);
