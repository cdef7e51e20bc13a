#include "runtime/checkpoint/save.h"

#include "base/file.h"
#include "runtime/checkpoint/paths.h"
#include "runtime/checkpoint/wiring.h"
#include "runtime/checkpoint/writer.h"
#include "runtime/state/lookup_table.h"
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
    VEC(gdbg_tensor *) copies; // exported from tables
};

static void saving_free(struct saving *saving) {
    for (size_t i = 0; i < saving->copies.count; i++) tensor_release(saving->copies.items[i]);
    free(saving->copies.items);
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

static gdbg_status *add_extra(struct saving *saving, const struct checkpoint_extra *extra) {
    struct checkpoint_request request = {extra->key, extra->slice};
    bool fresh = false;
    TRY(claim(saving, &request, &fresh));
    return fresh ? add_item(saving, &request, extra->value) : NULL;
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

// What is there already

// Notes each key that is saved whole, be it in slices.
static gdbg_status *find_whole_keys(struct saving *saving, struct strmap *whole) {
    struct checkpoint_item *items = saving->items.items;
    TRY(checkpoint_sort_items(items, saving->items.count));
    size_t covered = 0;
    for (size_t i = 0; i < saving->items.count; i++) {
        if (i && !bytes_equal(items[i].key, items[i - 1].key)) covered = 0;
        covered += items[i].tensor->count;
        const struct shape *shape = &items[i].region.whole;
        if (covered == (size_t)shape_span(shape, 0, shape->rank)) TRY(strmap_put(whole, items[i].key, saving));
    }
    return NULL;
}

// Files that are not a checkpoint have nothing to lose, but one that gdbg merely cannot read has.
static gdbg_status *refuse_loss(struct saving *saving, const char *prefix) {
    AUTO(checkpoint) old = NULL;
    AUTO_FREE checkpoint_key_list keys = {0};
    AUTO(gdbg_status) failure = checkpoint_open(prefix, &old);
    if (!failure) failure = checkpoint_list_keys(old, &keys);
    if (failure && (failure->code == GDBG_NOT_FOUND || failure->code == GDBG_DATA_LOSS)) return NULL;
    if (failure) return status_prefix(STEAL(failure), "cannot tell what saving would replace");
    SCOPED(strmap) whole = {0};
    TRY(find_whole_keys(saving, &whole));
    size_t lost = 0;
    for (size_t i = 0; i < keys.count; i++) {
        if (!strmap_get(&whole, keys.items[i])) keys.items[lost++] = keys.items[i];
    }
    if (!lost) return NULL;
    return status_new(
        GDBG_FAILED_PRECONDITION,
        "will not replace the checkpoint %s, which would lose %zu of its %zu tensors ('%.*s'%s); choose another name",
        prefix, lost, keys.count, BYTES_ARGS(keys.items[0]), lost > 1 ? ", ..." : "");
}

gdbg_status *checkpoint_guard_inputs(const struct input_files *files, const char *prefix, unsigned roles) {
    SCOPED(arena) arena = {0};
    const char *index = checkpoint_index_path(&arena, prefix), *data = checkpoint_shard_path(&arena, prefix, 0, 1);
    TRY(ALLOCATED(index && data));
    if (input_files_include(files, index, INPUT_CHECKPOINT)) roles &= ~(unsigned)INPUT_CHECKPOINT;
    TRY(input_files_guard(files, index, roles));
    return input_files_guard(files, data, roles);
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
    for (size_t i = 0; i < model->checkpoint_extras.count; i++)
        TRY(add_extra(&saving, &model->checkpoint_extras.items[i]));
    TRY(refuse_loss(&saving, prefix));
    TRY(checkpoint_write_bundle(prefix, saving.items.items, saving.items.count));
    *saved_count = saving.saved_count;
    return NULL;
}
