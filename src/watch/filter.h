// Tensor filters: named tests that `lt -f` applies to a dump, and `run -f` to tensors as they are computed.
#pragma once

#include "dumps/format/dump.h"
#include "src/expr/expr.h"

// A tensor under test: a dump's entry, or a value in memory. Statistics and files are read only if the test needs them.
struct filter_subject {
    struct edge tensor;
    const char *device;
    bool fetched;
    gdbg_tensor *value; // or else:
    const struct dump *dump;
    const struct dump_entry *entry;
    struct expr_scope others; // its `tensor` callback gives the tensors that an expression names, and may be NULL
};

struct filter {
    const char *name;
    const char *definition; // an expression, or a built-in filter's meaning in words
    bool fetches_only;      // no other tensor can pass
    enum { NEEDS_FINITENESS, NEEDS_STATISTICS, NEEDS_ELEMENTS } needs; // of a tensor, besides its name and shape
    // Unavailable if the subject's dump lacks what it asks about.
    gdbg_status *(*test)(const struct filter *filter, const struct filter_subject *subject, bool *passes);
    struct expr *expr;
    void *context; // for a `test` from elsewhere
};

// The built-in filters and the user's. A zeroed set has only the built-in ones.
struct filters {
    VEC(struct filter) added;
    struct arena strings;
};

// Replaces an earlier one of the same name.
MUST_USE gdbg_status *filters_add(struct filters *filters, struct bytes name, const char *expression);
// The same for a filter with a `test` of its own. Its name and definition are copied.
MUST_USE gdbg_status *filters_put(struct filters *filters, struct filter filter);
// Valid until the next filters_add.
MUST_USE gdbg_status *filters_find(const struct filters *filters, const char *name, const struct filter **out);
const struct filter *filters_at(const struct filters *filters, size_t index); // NULL past the last
void filters_free(struct filters *filters);

// The names that a filter's expression can use, with NULL after the last.
extern const char *const filter_variables[];
