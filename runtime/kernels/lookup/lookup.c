// Ops that make, fill and search lookup tables.
#include "runtime/kernels/lookup/access.h"
#include "runtime/kernels/versions.h"

enum { TABLE_FIXED, TABLE_MUTABLE, TABLE_OF_VECTORS };

struct table_params {
    struct table_spec spec;
    resource_id id;
};

static gdbg_status *make_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    struct table_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    struct table_spec *spec = &params->spec;
    *spec = (struct table_spec){node, attr_type(node, "key_dtype"), attr_type(node, "value_dtype"),
                                .is_mutable = setup->def->variant != TABLE_FIXED};
    if ((spec->key_dtype != DT_STRING && !dtype_is_integer(spec->key_dtype)) ||
        (spec->value_dtype != DT_STRING && !dtype_is_numeric(spec->value_dtype))) {
        return status_new(GDBG_UNIMPLEMENTED, "there are no tables from %s to %s", dtype_name(spec->key_dtype),
                          dtype_name(spec->value_dtype));
    }
    if (setup->def->variant == TABLE_OF_VECTORS) {
        spec->value_shape = *attr_shape(node, "value_shape");
        size_t count = 0;
        if (spec->value_shape.rank != 1 || !status_ok(shape_count(&spec->value_shape, &count)))
            return INVALID("value_shape is %s, but must be a vector's", SHAPE_TEXT(&spec->value_shape));
    }
    return table_slot(setup->env->store, node, &params->id);
}

static gdbg_status *expect_dtypes(const struct table *table, enum dtype key, enum dtype value) {
    const struct table_spec *spec = &table->spec;
    if (key == spec->key_dtype && value == spec->value_dtype) return NULL;
    return INVALID("the table '%s' is from %s to %s, not from %s to %s", spec->node->name, dtype_name(spec->key_dtype),
                   dtype_name(spec->value_dtype), dtype_name(key), dtype_name(value));
}

static gdbg_status *make_compute(struct kernel_call *call) {
    const struct table_params *params = call->params;
    struct store *store = call->env->store;
    TRY(kernel_output_handle(call, 0, params->id));
    if (store_peek(store, params->id)) {
        const struct table *known = NULL;
        TRY(store_read(store, params->id, &table_type, &known));
        return expect_dtypes(known, params->spec.key_dtype, params->spec.value_dtype);
    }
    struct table *table = NULL;
    TRY(table_new(&params->spec, &table));
    store_put(store, params->id, &table->object);
    return NULL;
}

static gdbg_status *not_initialised(const struct table *table, gdbg_code code) {
    const char *name = table->spec.node->name;
    return status_detail(status_new(code, "the table '%s' is not initialised", name), STATUS_ORIGIN, name);
}

// For ops whose inputs 1 and 2 are keys and values. Gives the shape of one value for each key.
static gdbg_status *check_pair(const struct kernel_call *call, const struct table *table, struct shape *values) {
    TRY(expect_dtypes(table, call->in[1]->dtype, call->in[2]->dtype));
    *values = call->in[1]->shape;
    return shape_append_span(values, &table->spec.value_shape, 0, table->spec.value_shape.rank);
}

static gdbg_status *find_compute(struct kernel_call *call) {
    struct resource slot;
    const struct table *table = NULL;
    struct shape shape;
    TRY(table_of_call(call, &slot, &table));
    TRY(check_pair(call, table, &shape));
    const gdbg_tensor *keys = call->in[1], *fallback = call->in[2];
    bool one_for_each_key = shape_equal(&fallback->shape, &shape);
    if (!one_for_each_key) TRY(kernel_expect_shape(call, 2, &table->spec.value_shape));
    if (!table->initialised) return not_initialised(table, GDBG_FAILED_PRECONDITION);
    TRY(kernel_output(call, 0, &shape));
    // In TensorFlow a table that is not mutable accepts a default for each key, but uses only the first.
    size_t size = table_value_size(table), fallback_step = one_for_each_key && table->spec.is_mutable ? size : 0;
    for (size_t i = 0; i < keys->count; i++) {
        const void *value = table_find(table, tensor_element(keys, i));
        memory_copy((char *)call->out[0]->data + i * size,
                    value ? value : (const char *)fallback->data + i * fallback_step, size);
    }
    return NULL;
}

static gdbg_status *insert_all(const struct kernel_call *call, struct table *table) {
    size_t size = table_value_size(table);
    for (size_t i = 0; i < call->in[1]->count; i++) {
        TRY(table_insert(table, tensor_element(call->in[1], i), (const char *)call->in[2]->data + i * size));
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
    TRY(check_pair(call, seen, &shape));
    TRY(kernel_expect_shape(call, 2, &shape));
    TRY(expect_mutable(seen));
    struct table *table = NULL;
    TRY(store_edit(slot.store, slot.id, &table_type, &table));
    return insert_all(call, table);
}

static gdbg_status *remove_compute(struct kernel_call *call) {
    struct resource slot;
    const struct table *seen = NULL;
    TRY(table_of_call(call, &slot, &seen));
    TRY(expect_dtypes(seen, call->in[1]->dtype, seen->spec.value_dtype));
    TRY(expect_mutable(seen));
    struct table *table = NULL;
    TRY(store_edit(slot.store, slot.id, &table_type, &table));
    for (size_t i = 0; i < call->in[1]->count; i++) table_remove(table, tensor_element(call->in[1], i));
    return NULL;
}

enum { FILL_BY_IMPORT, FILL_BY_INITIALISING };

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
    TRY(check_pair(call, old, &shape));
    TRY(kernel_expect_shape(call, 2, &shape));
    size_t count = call->in[1]->count;
    if (!old->spec.is_mutable && count == 0) return INVALID("the table '%s' cannot be filled with no keys", name);
    if (!old->spec.is_mutable && old->initialised) {
        if (count == old->size) return NULL; // TensorFlow compares no more than that
        return status_new(GDBG_FAILED_PRECONDITION,
                          "the table '%s' has %zu entries already, and cannot take %zu others", name, old->size, count);
    }
    AUTO(table) table = NULL;
    TRY(table_new(&old->spec, &table));
    TRY(insert_all(call, table));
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
    BOTH_VERSIONS("InitializeTable", fill_compute, .variant = FILL_BY_INITIALISING),
    BOTH_VERSIONS("LookupTableImport", fill_compute, .variant = FILL_BY_IMPORT),
    BOTH_VERSIONS("LookupTableInsert", insert_compute),
    BOTH_VERSIONS("LookupTableFind", find_compute),
    BOTH_VERSIONS("LookupTableExport", export_compute),
    BOTH_VERSIONS("LookupTableSize", size_compute),
    {"LookupTableRemoveV2", DT_ANY, remove_compute},
    {0},
};
