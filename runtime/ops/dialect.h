// What a dialect supplies: its generated signatures and its hand-written traits. Both are sorted by name, and then by
// `since`; an op has a further row only where a version changes what the row says.
#pragma once

#include "runtime/ops/traits.h"

// op.h has the notation.
struct op_signature {
    const char *name, *inputs, *outputs, *attrs;
    enum { PURE, STATEFUL } purity;
    int since;
    const char *types; // may be NULL
};

struct traits_table {
    const struct op_traits *lines;
    size_t count;
};
#define TRAITS_TABLES(...) ((const struct traits_table *const[]){__VA_ARGS__, NULL})

struct dialect_tables {
    const struct op_signature *signatures;
    size_t signature_count;
    const struct traits_table *const *traits; // with NULL after the last; an op's lines are all in one
};

extern const struct dialect_tables tensorflow_tables, onnx_tables, microsoft_tables, onnx_graph_tables;

const struct dialect_tables *dialect_tables(enum dialect dialect);
