#include "runtime/checkpoint/save.h"

#include "base/path.h"
#include "runtime/checkpoint/wiring.h"
#include "runtime/checkpoint/writer.h"
#include "runtime/kernels/io/lookup_table.h"
#include "runtime/state/variable.h"

struct saving {
    const struct model *model;
    struct store *store;
    struct arena arena;
    saver_link_list links;
    VEC(struct checkpoint_item) items;
    struct strmap claims; // each key, and each key with a slice, that belongs to a variable or has an item
    bool *linked;         // by node id
    size_t saved_count;

    struct checkpoint *source;
    VEC(gdbg_tensor *) copies; // read from the source, or exported from tables
};

static void saving_free(struct saving *saving) {
    for (size_t i = 0; i < saving->copies.count; i++) tensor_release(saving->copies.items[i]);
    free(saving->copies.items);
    checkpoint_close(saving->source);
    strmap_free(&saving->claims);
    free(saving->items.items);
    free(saving->links.items);
    arena_free(&saving->arena);
}

// A whole tensor is `fresh` unless its key is taken; a slice, unless that very slice is.
static gdbg_status *claim(struct saving *saving, const struct checkpoint_request *request, bool *fresh) {
    struct bytes name = request->key;
    if (request->slice.size) {
        const char *joined = arena_printf(&saving->arena, "%s\n%s", request->key.data, request->slice.data);
        TRY(ALLOCATED(joined));
        name = bytes_of(joined);
    }
    *fresh = !strmap_get(&saving->claims, name);
    TRY(strmap_put(&saving->claims, name, saving));
    return strmap_put(&saving->claims, request->key, saving);
}

static gdbg_status *add_item(struct saving *saving, const struct checkpoint_request *request,
                             const gdbg_tensor *value) {
    struct checkpoint_item item = {0};
    TRY(checkpoint_item_make(request->key, request->slice, value, &item));
    return VEC_PUSH(&saving->items, item);
}

static gdbg_status *add_variable(struct saving *saving, const struct saver_link *link) {
    bool fresh = false;
    resource_id id = 0;
    TRY(claim(saving, &link->request, &fresh));
    TRY(variable_slot(saving->store, link->variable, &id));
    const gdbg_tensor *value = variable_peek_in_place(saving->store, id);
    bool counted = saving->linked[link->variable->id];
    saving->linked[link->variable->id] = true;
    if (!fresh || !value) return NULL;
    TRY(tensor_fetch(value));
    saving->saved_count += !counted;
    return add_item(saving, &link->request, value);
}

static gdbg_status *add_copy(struct saving *saving, const struct checkpoint_request *request) {
    bool fresh = false;
    TRY(claim(saving, request, &fresh));
    if (!fresh || dtype_kind(request->dtype) == KIND_OPAQUE) return NULL;
    if (!saving->source) TRY(checkpoint_open(saving->model->checkpoint, &saving->source));
    AUTO(gdbg_tensor) copy = NULL;
    AUTO(gdbg_status) failure = checkpoint_read(saving->source, request, &copy);
    if (failure) return failure->code == GDBG_NOT_FOUND ? NULL : STEAL(failure);
    TRY(VEC_PUSH(&saving->copies, copy));
    return add_item(saving, request, STEAL(copy));
}

// A table whose node has not run yet is empty.
static gdbg_status *add_table_part(struct saving *saving, const struct saver_link *link) {
    bool fresh = false;
    resource_id id = 0;
    TRY(claim(saving, &link->request, &fresh));
    if (!fresh) return NULL;
    TRY(table_slot(saving->store, link->table, &id));
    struct table empty = {
        .spec = {link->table, attr_type(link->table, "key_dtype"), attr_type(link->table, "value_dtype")}};
    if (node_attr(link->table, "value_shape")) empty.spec.value_shape = *attr_shape(link->table, "value_shape");
    const struct table *table = &empty;
    if (store_peek(saving->store, id)) TRY(store_read(saving->store, id, &table_type, &table));
    AUTO(gdbg_tensor) keys = NULL;
    AUTO(gdbg_tensor) values = NULL;
    TRY(table_export(table, &keys, &values));
    gdbg_tensor *part = link->holds_values ? values : keys;
    TRY(VEC_PUSH(&saving->copies, part));
    return add_item(saving, &link->request, tensor_retain(part));
}

gdbg_status *checkpoint_save_variables(const struct model *model, struct store *store, const char *prefix,
                                       size_t *saved_count) {
    if (!*path_name(prefix)) return INVALID("'%s' needs a name for the files, as in 'folder/model.ckpt'", prefix);
    SCOPED(saving) saving = {model, store};
    TRY(ARENA_NEW(&saving.arena, saving.linked, model->nodes.count));
    TRY(saver_links(model, &saving.links));
    for (size_t i = 0; i < saving.links.count; i++) {
        if (saving.links.items[i].variable) TRY(add_variable(&saving, &saving.links.items[i]));
    }
    for (size_t i = 0; i < model->main.nodes.count; i++) {
        const struct node *node = model->main.nodes.items[i];
        if (!node_is_variable(node) || saving.linked[node->id]) continue;
        TRY(add_variable(&saving, &(struct saver_link){{bytes_of(node->name)}, node}));
    }
    for (size_t i = 0; i < saving.links.count; i++) {
        if (saving.links.items[i].table) TRY(add_table_part(&saving, &saving.links.items[i]));
    }
    if (!saving.items.count) return status_new(GDBG_FAILED_PRECONDITION, "the model has no initialised variables");
    for (size_t i = 0; model->checkpoint && i < saving.links.count; i++) {
        if (!saving.links.items[i].variable) TRY(add_copy(&saving, &saving.links.items[i].request));
    }
    TRY(checkpoint_write_bundle(prefix, saving.items.items, saving.items.count));
    *saved_count = saving.saved_count;
    return NULL;
}
