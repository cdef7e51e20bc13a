// Lookup tables in the session's store.
#pragma once

#include "runtime/graph/graph.h"
#include "runtime/state/store.h"

struct table_spec {
    const struct node *node;
    enum dtype key_dtype, value_dtype;
    struct shape value_shape;
    bool is_mutable; // otherwise it is filled once, and has no value until then

    // A dense table's. TensorFlow saves its buckets as they are, so an export must have each key in the right one.
    struct shape key_shape;               // a scalar's or a vector's
    gdbg_tensor *empty_key, *deleted_key; // which mark buckets; the second may be NULL
    size_t buckets;                       // a power of two; 0 if the table is not dense
    float most_load;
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
size_t table_key_size(const struct table *table);
size_t table_value_size(const struct table *table);

// Keys and values are elements, as a tensor of their dtype would hold them.

// Whether the key is one that marks a dense table's buckets.
bool table_is_marker(const struct table *table, const void *key);
// Doubles a dense table's buckets until `more` keys would fit.
void table_make_room(struct table *table, size_t more);

// NULL if the key is absent.
const void *table_find(const struct table *table, const void *key);
// In a table that is not mutable, another value for a key that it has is FailedPrecondition.
MUST_USE gdbg_status *table_insert(struct table *table, const void *key, const void *value);
void table_remove(struct table *table, const void *key);

// All entries, in the order of their first insertion; of a dense table, all buckets.
MUST_USE gdbg_status *table_export(const struct table *table, gdbg_tensor **keys_out, gdbg_tensor **values_out);

// The slot of the table that `node` makes.
MUST_USE gdbg_status *table_slot(struct store *store, const struct node *node, resource_id *out);
