#include "runtime/state/lookup_table.h"

#include "runtime/tensor/convert.h"

static struct bytes element_bytes(enum dtype dtype, const void *element) {
    return dtype == DT_STRING ? *(const struct bytes *)element : (struct bytes){element, dtype_size(dtype)};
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
    copy->spec = table->spec;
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
    (*out)->spec = *spec;
    (*out)->initialised = spec->is_mutable;
    return NULL;
}

void table_release(struct table *table) { object_release((struct object *)table); }

static struct table_entry *entry_of(const struct table *table, const void *key) {
    return strmap_get(&table->by_key, element_bytes(table->spec.key_dtype, key));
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
    if (!entry) TRY(add_entry(table, element_bytes(table->spec.key_dtype, key), &entry));
    return set_value(table, entry, value);
}

void table_remove(struct table *table, const void *key) {
    struct table_entry *entry = entry_of(table, key);
    if (!entry || !entry->value) return;
    free(STEAL(entry->value));
    table->size--;
}

gdbg_status *table_export(const struct table *table, gdbg_tensor **keys_out, gdbg_tensor **values_out) {
    const struct table_spec *spec = &table->spec;
    AUTO(gdbg_tensor) keys = NULL;
    AUTO(gdbg_tensor) values = NULL;
    struct shape shape = {1, {(int64_t)table->size}};
    TRY(tensor_new(spec->key_dtype, &shape, &keys));
    TRY(shape_append_span(&shape, &spec->value_shape, 0, spec->value_shape.rank));
    TRY(tensor_new(spec->value_dtype, &shape, &values));
    char *key = keys->data, *value = values->data;
    size_t key_size = dtype_size(spec->key_dtype), value_size = table_value_size(table);
    for (size_t i = 0; i < table->entries.count; i++) {
        const struct table_entry *entry = table->entries.items[i];
        if (!entry->value) continue;
        memcpy(key, spec->key_dtype == DT_STRING ? (const void *)&entry->key : entry->key.data, key_size);
        memory_copy(value, entry->value, value_size);
        key += key_size;
        value += value_size;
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
