// Lookup tables in the session's store.
#pragma once

#include "runtime/graph/graph.h"
#include "runtime/state/store.h"

struct table_spec {
    const struct node *node;
    enum dtype key_dtype, value_dtype;
    struct shape value_shape;
    bool is_mutable; // otherwise it is filled once, and has no value until then
};

struct table_entry {
    struct bytes key; // a string, or the bytes of a number
    void *value;      // NULL once removed; a string's characters follow the elements
};

struct table {
    struct object object;
    struct table_spec spec;
    bool initialised;
    size_t size;
    VEC(struct table_entry *) entries; // in the order of their first insertion
    struct strmap by_key;
    struct arena arena; // the entries and their keys
};
extern const struct object_type table_type;

MUST_USE gdbg_status *table_new(const struct table_spec *spec, struct table **out);
void table_release(struct table *table);
DEFINE_AUTO(table, table_release)

// In bytes.
size_t table_value_size(const struct table *table);

// Keys and values are elements, as a tensor of their dtype would hold them.

// NULL if the key is absent.
const void *table_find(const struct table *table, const void *key);
// In a table that is not mutable, another value for a key that it has is FailedPrecondition.
MUST_USE gdbg_status *table_insert(struct table *table, const void *key, const void *value);
void table_remove(struct table *table, const void *key);

// All entries, in the order of their first insertion.
MUST_USE gdbg_status *table_export(const struct table *table, gdbg_tensor **keys_out, gdbg_tensor **values_out);

// The slot of the table that `node` makes.
MUST_USE gdbg_status *table_slot(struct store *store, const struct node *node, resource_id *out);
