// Splits a CSV file into cells, whatever its encoding, line ends and separator.
#pragma once

#include "base/text.h"
#include "base/vec.h"

struct row {
    struct bytes *cells; // without their quotes, or the space around them
    size_t width;
    size_t line; // in the file, from 1
};

// Blank lines and comments make no rows. A zeroed one is empty.
struct table {
    struct text text; // as UTF-8; the cells point into it
    VEC(struct bytes) cells;
    VEC(struct row) rows;
    char separator; // a space stands for any run of spaces and tabs; NUL for none
};

// Spaces can separate cells only if `numeric`. `table` must be freed even after a failure.
MUST_USE gdbg_status *table_parse(struct bytes contents, bool numeric, struct table *table);
void table_free(struct table *table);
