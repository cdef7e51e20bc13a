// What a dialect supplies: its generated signatures and its hand-written traits. Both are sorted by name, and then by
// `since`; an op has a further row only where a version changes what the row says.
#pragma once

#include "runtime/ops/traits.h"

// op.h has the notation.
struct op_signature {
    const char *name, *inputs, *outputs, *attrs;
    enum { PURE, STATEFUL } purity;
    int since;
};

struct dialect_tables {
    const struct op_signature *signatures;
    size_t signature_count;
    const struct op_traits *traits;
    size_t traits_count;
};

extern const struct dialect_tables tensorflow_tables;

const struct dialect_tables *dialect_tables(enum dialect dialect);
