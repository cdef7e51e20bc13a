// Numbers for people. Each macro gives a string that is valid until the end of the enclosing block.
#pragma once

#include "base/status.h"

enum { NUMBER_SIZE = 40 };

// The fewest digits that read back as the same double, or as the same float if `single`: "0.1", "3.0", "1e-07", "nan".
#define NUMBER_EXACT(value, single) number_exact(value, single, (char[NUMBER_SIZE]){0})
// Four significant digits.
#define NUMBER_BRIEF(value) number_brief(value, (char[NUMBER_SIZE]){0})
// "232", "1.5k", "4.0G", in powers of 1024.
#define NUMBER_BYTES(value) number_bytes(value, (char[NUMBER_SIZE]){0})

const char *number_exact(double value, bool single, char buffer[NUMBER_SIZE]);
const char *number_brief(double value, char buffer[NUMBER_SIZE]);
const char *number_bytes(uint64_t value, char buffer[NUMBER_SIZE]);

#define PLURAL(count) ((count) == 1 ? "" : "s")

// A whole decimal number from `least` to `most`.
MUST_USE gdbg_status *number_parse_int(const char *text, int64_t least, int64_t most, int64_t *out);
// A finite number that is not negative.
MUST_USE gdbg_status *number_parse_tolerance(const char *text, double *out);
// A size in bytes, with an optional K, M, G or T.
MUST_USE gdbg_status *number_parse_bytes(const char *text, uint64_t *out);
