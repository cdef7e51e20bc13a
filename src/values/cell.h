// Numbers as spreadsheets write them: with a decimal point or comma, and perhaps with their thousands set apart.
#pragma once

#include "src/values/scalar.h"

enum decimal_mark { MARK_POINT = 1, MARK_COMMA = 2 };

// The decimal mark that a cell proves to be in use, or 0: "1,5" proves one and "1,500" does not.
unsigned cell_decimal_mark(struct bytes cell);

// Whether the cell is a number under either mark.
bool cell_is_number(struct bytes cell);

// `marks` is the set that the file's cells prove. An error names the cell and says how to mend it.
MUST_USE gdbg_status *cell_parse_number(struct bytes cell, unsigned marks, struct scalar *out);
