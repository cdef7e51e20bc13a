#include "runtime/state/lookup_table.h"

#include "base/murmur.h"
#include "runtime/tensor/convert.h"

static struct bytes element_bytes(enum dtype dtype, const void *element) {
    return dtype == DT_STRING ? *(const struct bytes *)element : (struct bytes){element, dtype_size(dtype)};
}

static size_t key_count(const struct table *table) {
    return shape_span(&table->spec.key_shape, 0, table->spec.key_shape.rank);
}

size_t table_key_size(const struct table *table) { return key_count(table) * dtype_size(table->spec.key_dtype); }

static struct bytes key_bytes(const struct table *table, const void *key) {
    return table->spec.key_dtype == DT_STRING ? *(const struct bytes *)key : (struct bytes){key, table_key_size(table)};
}

static void take_spec(struct table *table, const struct table_spec *spec) {
    table->spec = *spec;
    tensor_retain(spec->empty_key);
    tensor_retain(spec->deleted_key);
}

static size_t value_count(const struct table *table) {
    return shape_span(&table->spec.value_shape, 0, table->spec.value_shape.rank);
}

size_t table_value_size(const struct table *table) { return value_count(table) * dtype_size(table->spec.value_dtype); }

static size_t string_count(const struct table *table) {
    return table->spec.value_dtype == DT_STRING ? value_count(table) : 0;
}

// The elements and what they point at.
static size_t whole_size(const struct table *table, const void *value) {
    size_t total = table_value_size(table);
    for (size_t i = 0; i < string_count(table); i++) total += ((const struct bytes *)value)[i].size;
    return total;
}

// One block that holds all of that, or NULL.
static void *copy_value(const struct table *table, const void *value) {
    size_t strings = string_count(table), size = table_value_size(table);
    void *copy = memory_alloc(whole_size(table, value), 1);
    if (!copy) return NULL;
    memory_copy(copy, value, size);
    char *characters = (char *)copy + size;
    for (size_t i = 0; i < strings; i++) {
        struct bytes *string = (struct bytes *)copy + i;
        memory_copy(characters, string->data, string->size);
        string->data = characters;
        characters += string->size;
    }
    return copy;
}

static gdbg_status *add_entry(struct table *table, struct bytes key, struct table_entry **out) {
    struct table_entry *entry = NULL;
    TRY(ARENA_NEW(&table->arena, entry, 1));
    entry->key = (struct bytes){arena_string(&table->arena, key), key.size};
    TRY(ALLOCATED(entry->key.data));
    TRY(VEC_PUSH(&table->entries, entry));
    *out = entry;
    return strmap_put(&table->by_key, entry->key, entry);
}

static gdbg_status *set_value(struct table *table, struct table_entry *entry, const void *value) {
    void *copy = copy_value(table, value);
    TRY(ALLOCATED(copy));
    table->size += !entry->value;
    free(entry->value);
    entry->value = copy;
    return NULL;
}

static gdbg_status *table_copy(struct object *to, const struct object *from) {
    struct table *copy = (struct table *)to;
    const struct table *table = (const struct table *)from;
    take_spec(copy, &table->spec);
    copy->initialised = table->initialised;
    // Removed entries too, so that the order of an export does not depend on when snapshots were taken.
    for (size_t i = 0; i < table->entries.count; i++) {
        const struct table_entry *original = table->entries.items[i];
        struct table_entry *entry = NULL;
        TRY(add_entry(copy, original->key, &entry));
        if (original->value) TRY(set_value(copy, entry, original->value));
    }
    return NULL;
}

static void table_destroy(struct object *object) {
    struct table *table = (struct table *)object;
    for (size_t i = 0; i < table->entries.count; i++) free(table->entries.items[i]->value);
    free(table->entries.items);
    tensor_release(table->spec.empty_key);
    tensor_release(table->spec.deleted_key);
    strmap_free(&table->by_key);
    arena_free(&table->arena);
}

static void table_describe(const struct object *object, struct text *out) {
    const struct table *table = (const struct table *)object;
    text_printf(out, "%s to %s, ", dtype_name(table->spec.key_dtype), dtype_name(table->spec.value_dtype));
    if (table->initialised)
        text_printf(out, "%zu entr%s", table->size, table->size == 1 ? "y" : "ies");
    else
        text_add(out, "not initialised");
}

static size_t table_weigh(const struct object *object) {
    enum { OVERHEAD = 96 }; // of an entry: itself, its places in the list and the map, and malloc's
    const struct table *table = (const struct table *)object;
    size_t bytes = 0;
    for (size_t i = 0; i < table->entries.count; i++) {
        const struct table_entry *entry = table->entries.items[i];
        bytes += OVERHEAD + entry->key.size + (entry->value ? whole_size(table, entry->value) : 0);
    }
    return bytes;
}

const struct object_type table_type = {"table",       sizeof(struct table), table_copy,
                                       table_destroy, table_describe,       table_weigh};

gdbg_status *table_new(const struct table_spec *spec, struct table **out) {
    TRY(ALLOCATED(*out = object_new(&table_type)));
    take_spec(*out, spec);
    (*out)->initialised = spec->is_mutable;
    return NULL;
}

void table_release(struct table *table) { object_release((struct object *)table); }

static struct table_entry *entry_of(const struct table *table, const void *key) {
    return strmap_get(&table->by_key, key_bytes(table, key));
}

bool table_is_marker(const struct table *table, const void *key) {
    const gdbg_tensor *empty = table->spec.empty_key, *deleted = table->spec.deleted_key;
    return (empty && bytes_equal(key_bytes(table, key), key_bytes(table, empty->data))) ||
           (deleted && bytes_equal(key_bytes(table, key), key_bytes(table, deleted->data)));
}

void table_make_room(struct table *table, size_t more) {
    struct table_spec *spec = &table->spec;
    while (spec->buckets && spec->buckets <= SIZE_MAX / 4 &&
           (float)(table->size + more) > (float)spec->buckets * spec->most_load)
        spec->buckets *= 2;
}

const void *table_find(const struct table *table, const void *key) {
    const struct table_entry *entry = entry_of(table, key);
    return entry ? entry->value : NULL;
}

static gdbg_status *conflict(const struct table *table, const void *key) {
    SCOPED(text) shown = {0};
    if (table->spec.key_dtype == DT_STRING) {
        text_printf(&shown, "'%.*s'", BYTES_ARGS(*(const struct bytes *)key));
    } else {
        int64_t number = 0;
        convert_elements(&number, DT_INT64, key, table->spec.key_dtype, 1);
        text_printf(&shown, "%lld", (long long)number);
    }
    return status_new(GDBG_FAILED_PRECONDITION, "the table '%s' is given two different values for the key %s",
                      table->spec.node->name, text_string(&shown));
}

gdbg_status *table_insert(struct table *table, const void *key, const void *value) {
    struct table_entry *entry = entry_of(table, key);
    if (entry && !table->spec.is_mutable) {
        enum dtype dtype = table->spec.value_dtype;
        return bytes_equal(element_bytes(dtype, entry->value), element_bytes(dtype, value)) ? NULL
                                                                                            : conflict(table, key);
    }
    if (!entry) TRY(add_entry(table, key_bytes(table, key), &entry));
    return set_value(table, entry, value);
}

void table_remove(struct table *table, const void *key) {
    struct table_entry *entry = entry_of(table, key);
    if (!entry || !entry->value) return;
    free(STEAL(entry->value));
    table->size--;
}

// TensorFlow's hash of a key: a number is its own.
static uint64_t bucket_hash(const struct table *table, struct bytes key) {
    enum dtype dtype = table->spec.key_dtype;
    if (dtype == DT_STRING) return murmur_hash(key);
    uint64_t hash = 0;
    for (size_t i = 0; i < key_count(table); i++) {
        uint64_t number = 0;
        convert_elements(&number, DT_INT64, key.data + i * dtype_size(dtype), dtype, 1);
        hash = key_count(table) == 1 ? number : hash ^ (number + 0x9e3779b97f4a7800 + (hash << 10) + (hash >> 4));
    }
    return hash;
}

// The first empty bucket, by quadratic probing.
static size_t find_bucket(const struct table *table, const gdbg_tensor *keys, struct bytes key) {
    size_t mask = table->spec.buckets - 1, bucket = bucket_hash(table, key) & mask;
    for (size_t probes = 1; !table_is_marker(table, tensor_element(keys, bucket * key_count(table))); probes++)
        bucket = (bucket + probes) & mask;
    return bucket;
}

gdbg_status *table_export(const struct table *table, gdbg_tensor **keys_out, gdbg_tensor **values_out) {
    const struct table_spec *spec = &table->spec;
    AUTO(gdbg_tensor) keys = NULL;
    AUTO(gdbg_tensor) values = NULL;
    int64_t rows = (int64_t)(spec->buckets ? spec->buckets : table->size);
    TRY(tensor_new(spec->key_dtype, spec->buckets ? SHAPE(rows, (int64_t)key_count(table)) : SHAPE(rows), &keys));
    bool has_vectors = spec->buckets || spec->value_shape.rank;
    TRY(tensor_zeros(spec->value_dtype, has_vectors ? SHAPE(rows, (int64_t)value_count(table)) : SHAPE(rows), &values));
    size_t key_size = table_key_size(table), value_size = table_value_size(table), next = 0;
    for (size_t i = 0; i < spec->buckets; i++)
        memcpy((char *)keys->data + i * key_size, spec->empty_key->data, key_size);
    for (size_t i = 0; i < table->entries.count; i++) {
        const struct table_entry *entry = table->entries.items[i];
        if (!entry->value) continue;
        size_t row = spec->buckets ? find_bucket(table, keys, entry->key) : next++;
        memcpy((char *)keys->data + row * key_size,
               spec->key_dtype == DT_STRING ? (const void *)&entry->key : entry->key.data, key_size);
        memory_copy((char *)values->data + row * value_size, entry->value, value_size);
    }
    TRY(tensor_seal(keys));
    TRY(tensor_seal(values));
    *keys_out = STEAL(keys);
    *values_out = STEAL(values);
    return NULL;
}

gdbg_status *table_slot(struct store *store, const struct node *node, resource_id *out) {
    return store_slot_of_node(store, node, "table", out);
}
