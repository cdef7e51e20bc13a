#include "runtime/state/variable.h"

#include "runtime/graph/node_traits.h"

static gdbg_status *variable_copy(struct object *to, const struct object *from) {
    ((struct variable *)to)->value = tensor_retain(((const struct variable *)from)->value);
    return NULL;
}

static void variable_destroy(struct object *object) { tensor_release(((struct variable *)object)->value); }

static void variable_describe(const struct object *object, struct text *out) {
    const gdbg_tensor *value = ((const struct variable *)object)->value;
    if (value)
        text_printf(out, "%s %s", dtype_name(value->dtype), SHAPE_TEXT(&value->shape));
    else
        text_add(out, "not initialised");
}

static size_t variable_weigh(const struct object *object) {
    const gdbg_tensor *value = ((const struct variable *)object)->value;
    return value ? tensor_size(value) : 0;
}

const struct object_type variable_type = {"variable",       sizeof(struct variable), variable_copy,
                                          variable_destroy, variable_describe,       variable_weigh};

bool node_is_variable(const struct node *node) { return node_purpose(node) == PURPOSE_VARIABLE; }

bool node_is_resource_variable(const struct node *node) {
    return node_is_variable(node) && !node->op->outputs[0].is_ref;
}

gdbg_status *variable_slot(struct store *store, const struct node *node, resource_id *out) {
    // TensorFlow gives every handle with this shared name a variable of its own.
    static const char anonymous[] = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
    bool is_resource = node_is_resource_variable(node);
    struct bytes name = attr_string(node, "shared_name");
    if (!is_resource && name.size == 0) name = bytes_of(node->name);
    SCOPED(text) key = {0};
    text_printf(&key, "%s/%s/", is_resource ? "resource variable" : "variable", attr_string(node, "container").data);
    text_append(&key, name.data, name.size);
    if (bytes_is(name, anonymous)) text_printf(&key, "/%d", node->id);
    TRY(text_status(&key));
    return store_slot(store, text_bytes(&key), node, out);
}

gdbg_tensor *variable_peek_in_place(const struct store *store, resource_id id) {
    const struct object *object = store_peek(store, id);
    return object && object->type == &variable_type ? ((const struct variable *)object)->value : NULL;
}

gdbg_tensor *variable_peek(const struct store *store, resource_id id) {
    return tensor_fetched(variable_peek_in_place(store, id));
}

gdbg_status *variable_read(const struct store *store, resource_id id, gdbg_tensor **out) {
    gdbg_tensor *value = variable_peek_in_place(store, id);
    if (value) {
        *out = value;
        return NULL;
    }
    const struct variable *variable = NULL;
    const struct node *owner = store_owner(store, id);
    if (!owner || store_peek(store, id)) TRY(store_read(store, id, &variable_type, &variable));
    const char *name = owner ? owner->name : "";
    return status_certain(status_detail(
        status_new(GDBG_FAILED_PRECONDITION, "the variable '%s' is not initialised", name), STATUS_ORIGIN, name));
}

gdbg_status *variable_expect_dtype(const struct store *store, resource_id id, enum dtype dtype) {
    const gdbg_tensor *value = variable_peek_in_place(store, id);
    if (!value || value->dtype == dtype) return NULL;
    const struct node *owner = store_owner(store, id);
    return INVALID("the variable '%s' holds %s, not %s", owner ? owner->name : "", dtype_name(value->dtype),
                   dtype_name(dtype));
}

gdbg_status *variable_assign(struct store *store, resource_id id, gdbg_tensor *value) {
    struct variable *variable = NULL;
    TRY(store_edit_or_new(store, id, &variable_type, &variable));
    tensor_replace(&variable->value, tensor_retain(value));
    return NULL;
}
