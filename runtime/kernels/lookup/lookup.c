// Ops that make, fill and search lookup tables.
#include "runtime/kernels/lookup/access.h"
#include "runtime/kernels/versions.h"

#include <inttypes.h>

// A row's `variant`: one of the kinds, and perhaps that each execution makes a new table, which ends with the run.
enum { TABLE_FIXED, TABLE_MUTABLE, TABLE_OF_VECTORS, TABLE_DENSE, TABLE_KINDS = 3, TABLE_ANONYMOUS = 4 };

struct table_params {
    struct table_spec spec;
    resource_id id;
};

static gdbg_status *read_buckets(const struct node *node, struct table_spec *spec) {
    int64_t buckets = attr_int(node, "initial_num_buckets");
    spec->most_load = attr_float(node, "max_load_factor");
    if (!(spec->most_load > 0 && spec->most_load < 1))
        return INVALID("max_load_factor must be between 0 and 1, but is %g", spec->most_load);
    if (buckets < 4 || buckets & (buckets - 1))
        return INVALID("initial_num_buckets must be a power of 2, from 4 up, but is %" PRId64, buckets);
    spec->buckets = (size_t)buckets;
    return NULL;
}

static gdbg_status *make_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    struct table_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    struct table_spec *spec = &params->spec;
    int kind = setup->def->variant & TABLE_KINDS;
    *spec = (struct table_spec){node, attr_type(node, "key_dtype"), attr_type(node, "value_dtype"),
                                .is_mutable = kind != TABLE_FIXED};
    if ((spec->key_dtype != DT_STRING && !dtype_is_integer(spec->key_dtype)) ||
        (spec->value_dtype != DT_STRING && !dtype_is_numeric(spec->value_dtype))) {
        return status_new(GDBG_UNIMPLEMENTED, "there are no tables from %s to %s", dtype_name(spec->key_dtype),
                          dtype_name(spec->value_dtype));
    }
    if (kind == TABLE_DENSE) TRY(read_buckets(node, spec));
    if (kind >= TABLE_OF_VECTORS) {
        spec->value_shape = *attr_shape(node, "value_shape");
        size_t count = 0;
        bool is_scalar = kind == TABLE_DENSE && spec->value_shape.rank == 0;
        if ((spec->value_shape.rank != 1 && !is_scalar) || !status_ok(shape_count(&spec->value_shape, &count)))
            return INVALID("value_shape is %s, but must be a vector's", SHAPE_TEXT(&spec->value_shape));
    }
    return setup->def->variant & TABLE_ANONYMOUS ? NULL : table_slot(setup->env->store, node, &params->id);
}

static gdbg_status *expect_dtypes(const struct table *table, enum dtype key, enum dtype value) {
    const struct table_spec *spec = &table->spec;
    if (key == spec->key_dtype && value == spec->value_dtype) return NULL;
    return INVALID("the table '%s' is from %s to %s, not from %s to %s", spec->node->name, dtype_name(spec->key_dtype),
                   dtype_name(spec->value_dtype), dtype_name(key), dtype_name(value));
}

// The inputs of a dense table's node. The spec borrows them.
static gdbg_status *read_markers(const struct kernel_call *call, struct table_spec *spec) {
    spec->empty_key = call->in[0];
    spec->key_shape = spec->empty_key->shape;
    if (spec->key_shape.rank > 1 || spec->empty_key->count == 0)
        return INVALID("empty_key must be a scalar or a vector, but has shape %s", SHAPE_TEXT(&spec->key_shape));
    if (spec->key_dtype == DT_STRING && spec->empty_key->count > 1)
        return status_new(GDBG_UNIMPLEMENTED, "a key cannot be several strings");
    if (call->in_count == 1) return NULL;
    spec->deleted_key = call->in[1];
    TRY(kernel_expect_same_shape(call, 0, 1));
    return tensor_identical(call->in[0], call->in[1]) ? INVALID("empty_key and deleted_key must differ") : NULL;
}

static gdbg_status *make_compute(struct kernel_call *call) {
    struct table_params params = *(const struct table_params *)call->params;
    bool anonymous = call->def->variant & TABLE_ANONYMOUS;
    struct store *store = anonymous ? call->locals : call->env->store;
    if (anonymous) TRY(store_slot(store, (struct bytes){0}, call->node, &params.id));
    TRY(kernel_output_handle(call, 0, params.id));
    if (store_peek(store, params.id)) {
        const struct table *known = NULL;
        TRY(store_read(store, params.id, &table_type, &known));
        return expect_dtypes(known, params.spec.key_dtype, params.spec.value_dtype);
    }
    struct table *table = NULL;
    if (params.spec.buckets) TRY(read_markers(call, &params.spec));
    TRY(table_new(&params.spec, &table));
    store_put(store, params.id, &table->object);
    return NULL;
}

static gdbg_status *not_initialised(const struct table *table, gdbg_code code) {
    const char *name = table->spec.node->name;
    return status_detail(status_new(code, "the table '%s' is not initialised", name), STATUS_ORIGIN, name);
}

// The keys in input 1.
struct table_keys {
    const char *data;
    size_t count, size;
    struct shape shape; // without the axis that a key has
};

static const void *key_at(const struct table_keys *keys, size_t index) { return keys->data + index * keys->size; }

static gdbg_status *read_keys(const struct kernel_call *call, const struct table *table, struct table_keys *out) {
    const struct shape *own = &table->spec.key_shape;
    *out = (struct table_keys){call->in[1]->data, .size = table_key_size(table), .shape = call->in[1]->shape};
    if (own->rank && (!out->shape.rank || out->shape.dims[--out->shape.rank] != own->dims[0]))
        return INVALID("keys of shape %s must end with a key's shape, %s", SHAPE_TEXT(&call->in[1]->shape),
                       SHAPE_TEXT(own));
    out->count = shape_span(&out->shape, 0, out->shape.rank);
    for (size_t i = 0; table->spec.buckets && i < out->count; i++) {
        if (table_is_marker(table, key_at(out, i)))
            return INVALID("key %zu is the empty_key or the deleted_key of the table '%s'", i, table->spec.node->name);
    }
    return NULL;
}

// For ops whose inputs 1 and 2 are keys and values. Gives the shape of one value for each key.
static gdbg_status *check_pair(const struct kernel_call *call, const struct table *table, struct table_keys *keys,
                               struct shape *values) {
    TRY(expect_dtypes(table, call->in[1]->dtype, call->in[2]->dtype));
    TRY(read_keys(call, table, keys));
    *values = keys->shape;
    return shape_append_span(values, &table->spec.value_shape, 0, table->spec.value_shape.rank);
}

static gdbg_status *find_compute(struct kernel_call *call) {
    struct resource slot;
    const struct table *table = NULL;
    struct shape shape;
    TRY(table_of_call(call, &slot, &table));
    struct table_keys keys;
    TRY(check_pair(call, table, &keys, &shape));
    const gdbg_tensor *fallback = call->in[2];
    bool one_for_each_key = shape_equal(&fallback->shape, &shape);
    if (!one_for_each_key) TRY(kernel_expect_shape(call, 2, &table->spec.value_shape));
    if (!table->initialised) return not_initialised(table, GDBG_FAILED_PRECONDITION);
    TRY(kernel_output(call, 0, &shape));
    // In TensorFlow a table that is not mutable accepts a default for each key, but uses only the first.
    size_t size = table_value_size(table), fallback_step = one_for_each_key && table->spec.is_mutable ? size : 0;
    for (size_t i = 0; i < keys.count; i++) {
        const void *value = table_find(table, key_at(&keys, i));
        memory_copy((char *)call->out[0]->data + i * size,
                    value ? value : (const char *)fallback->data + i * fallback_step, size);
    }
    return NULL;
}

static gdbg_status *insert_all(const struct kernel_call *call, const struct table_keys *keys, struct table *table) {
    size_t size = table_value_size(table);
    for (size_t i = 0; i < keys->count; i++) {
        if (!table_is_marker(table, key_at(keys, i)))
            TRY(table_insert(table, key_at(keys, i), (const char *)call->in[2]->data + i * size));
    }
    return NULL;
}

static gdbg_status *expect_mutable(const struct table *table) {
    if (table->spec.is_mutable) return NULL;
    return status_new(GDBG_UNIMPLEMENTED, "the table '%s' is not mutable", table->spec.node->name);
}

static gdbg_status *insert_compute(struct kernel_call *call) {
    struct resource slot;
    const struct table *seen = NULL;
    struct shape shape;
    TRY(table_of_call(call, &slot, &seen));
    struct table_keys keys;
    TRY(check_pair(call, seen, &keys, &shape));
    TRY(kernel_expect_shape(call, 2, &shape));
    TRY(expect_mutable(seen));
    struct table *table = NULL;
    TRY(store_edit(slot.store, slot.id, &table_type, &table));
    table_make_room(table, keys.count);
    return insert_all(call, &keys, table);
}

static gdbg_status *remove_compute(struct kernel_call *call) {
    struct resource slot;
    const struct table *seen = NULL;
    TRY(table_of_call(call, &slot, &seen));
    TRY(expect_dtypes(seen, call->in[1]->dtype, seen->spec.value_dtype));
    TRY(expect_mutable(seen));
    struct table_keys keys;
    TRY(read_keys(call, seen, &keys));
    struct table *table = NULL;
    TRY(store_edit(slot.store, slot.id, &table_type, &table));
    for (size_t i = 0; i < keys.count; i++) table_remove(table, key_at(&keys, i));
    return NULL;
}

enum { FILL_BY_IMPORT, FILL_BY_INITIALISING };

// A dense table is saved as a row for each bucket, whether that is in use or not.
static gdbg_status *read_bucket_rows(const struct kernel_call *call, const struct table *table,
                                     struct table_keys *out) {
    TRY(expect_dtypes(table, call->in[1]->dtype, call->in[2]->dtype));
    TRY(kernel_expect_min_rank(call, 1, 1));
    size_t rows = (size_t)call->in[1]->shape.dims[0];
    *out = (struct table_keys){call->in[1]->data, rows, table_key_size(table)};
    if (tensor_size(call->in[1]) == rows * out->size && tensor_size(call->in[2]) == rows * table_value_size(table))
        return NULL;
    return INVALID("keys of shape %s and values of shape %s are not buckets of the table '%s'",
                   SHAPE_TEXT(&call->in[1]->shape), SHAPE_TEXT(&call->in[2]->shape), table->spec.node->name);
}

static gdbg_status *fill_compute(struct kernel_call *call) {
    struct resource slot;
    const struct table *old = NULL;
    struct shape shape;
    TRY(table_of_call(call, &slot, &old));
    const char *name = old->spec.node->name;
    if (call->def->variant == FILL_BY_INITIALISING) {
        if (old->spec.is_mutable) return INVALID("the table '%s' is mutable, and takes no initialiser", name);
        TRY(kernel_expect_rank(call, 1, 1));
    }
    struct table_keys keys;
    if (old->spec.buckets) {
        TRY(read_bucket_rows(call, old, &keys));
    } else {
        TRY(check_pair(call, old, &keys, &shape));
        TRY(kernel_expect_shape(call, 2, &shape));
    }
    size_t count = keys.count;
    if (!old->spec.is_mutable && count == 0) return INVALID("the table '%s' cannot be filled with no keys", name);
    if (!old->spec.is_mutable && old->initialised) {
        if (count == old->size) return NULL; // TensorFlow compares no more than that
        return status_new(GDBG_FAILED_PRECONDITION,
                          "the table '%s' has %zu entries already, and cannot take %zu others", name, old->size, count);
    }
    AUTO(table) table = NULL;
    TRY(table_new(&old->spec, &table));
    TRY(insert_all(call, &keys, table));
    if (old->spec.buckets && count >= 4 && !(count & (count - 1))) table->spec.buckets = count;
    table_make_room(table, 0);
    table->initialised = true;
    store_put(slot.store, slot.id, &STEAL(table)->object);
    return NULL;
}

static gdbg_status *export_compute(struct kernel_call *call) {
    struct resource slot;
    const struct table *table = NULL;
    TRY(table_of_call(call, &slot, &table));
    TRY(expect_dtypes(table, call->out_ports[0].dtype, call->out_ports[1].dtype));
    if (!table->initialised) return not_initialised(table, GDBG_ABORTED);
    return table_export(table, &call->out[0], &call->out[1]);
}

static gdbg_status *size_compute(struct kernel_call *call) {
    struct resource slot;
    const struct table *table = NULL;
    TRY(table_of_call(call, &slot, &table));
    return kernel_output_from(call, 0, SCALAR_SHAPE, &(int64_t){(int64_t)table->size});
}

const struct kernel_def lookup_kernels[] = {
    BOTH_VERSIONS("HashTable", make_compute, make_prepare, .variant = TABLE_FIXED),
    BOTH_VERSIONS("MutableHashTable", make_compute, make_prepare, .variant = TABLE_MUTABLE),
    BOTH_VERSIONS("MutableHashTableOfTensors", make_compute, make_prepare, .variant = TABLE_OF_VECTORS),
    BOTH_VERSIONS("MutableDenseHashTable", make_compute, make_prepare, .variant = TABLE_DENSE),
    {"AnonymousHashTable", DT_ANY, make_compute, make_prepare, .variant = TABLE_FIXED | TABLE_ANONYMOUS},
    {"AnonymousMutableHashTable", DT_ANY, make_compute, make_prepare, .variant = TABLE_MUTABLE | TABLE_ANONYMOUS},
    {"AnonymousMutableHashTableOfTensors", DT_ANY, make_compute, make_prepare,
     .variant = TABLE_OF_VECTORS | TABLE_ANONYMOUS},
    {"AnonymousMutableDenseHashTable", DT_ANY, make_compute, make_prepare, .variant = TABLE_DENSE | TABLE_ANONYMOUS},
    BOTH_VERSIONS("InitializeTable", fill_compute, .variant = FILL_BY_INITIALISING),
    BOTH_VERSIONS("LookupTableImport", fill_compute, .variant = FILL_BY_IMPORT),
    BOTH_VERSIONS("LookupTableInsert", insert_compute),
    BOTH_VERSIONS("LookupTableFind", find_compute),
    BOTH_VERSIONS("LookupTableExport", export_compute),
    BOTH_VERSIONS("LookupTableSize", size_compute),
    {"LookupTableRemoveV2", DT_ANY, remove_compute},
    {0},
};
