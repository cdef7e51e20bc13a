#include "src/watch/visible.h"

#include "runtime/state/variable.h"

gdbg_status *visible_value(const struct run *run, gdbg_tensor *raw, gdbg_tensor **out) {
    if (raw->dtype == DT_REF) {
        resource_id id = *(const resource_id *)raw->data;
        const struct node *owner = store_owner(run_store_of(run, id), id);
        bool is_variable = run_dereference_in_place(run, raw) || !owner || node_is_variable(owner);
        if (!is_variable) return tensor_from(DT_RESOURCE, SCALAR_SHAPE, &id, out);
    }
    gdbg_tensor *value = run_dereference_in_place(run, raw);
    if (value) TRY(tensor_fetch(value));
    *out = tensor_retain(value);
    return NULL;
}

gdbg_tensor *variable_behind(const struct run *run, const gdbg_tensor *value, const struct node **variable) {
    if (value->dtype != DT_RESOURCE || value->count != 1) return NULL;
    resource_id id = *(const resource_id *)value->data;
    *variable = store_owner(run_store_of(run, id), id);
    return *variable ? variable_peek(run_store_of(run, id), id) : NULL;
}

static void describe_object(const struct object *object, struct text *out) {
    text_add(out, object ? object->type->name : "nothing yet");
    if (!object || !object->type->describe) return;
    text_add(out, ", ");
    object->type->describe(object, out);
}

void describe_opaque(const struct run *run, const gdbg_tensor *value, struct text *out) {
    if (value->count != 1) return;
    if (value->dtype == DT_VARIANT) {
        describe_object(*(struct object *const *)value->data, out);
        return;
    }
    resource_id id = *(const resource_id *)value->data;
    const struct store *store = run_store_of(run, id);
    if (store_owner(store, id)) text_printf(out, "%s: ", store_owner(store, id)->name);
    describe_object(store_peek(store, id), out);
}
