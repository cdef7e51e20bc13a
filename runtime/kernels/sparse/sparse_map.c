// Maps of sparse tensors, in which a number stands for each, so that a queue can carry it.
#include "runtime/kernels/sparse/sparse_parts.h"

#include <inttypes.h>

enum { ADD_WHOLE, ADD_ROWS }; // a row's `variant`

// It holds the parts of the sparse tensors from number `first` on. Those that have been taken are NULL.
struct sparse_map {
    struct object object;
    struct tensor_vector parts;
    int64_t first;
};

static gdbg_status *map_copy(struct object *to, const struct object *from) {
    const struct sparse_map *map = (const struct sparse_map *)from;
    ((struct sparse_map *)to)->first = map->first;
    return tensor_vector_extend(&((struct sparse_map *)to)->parts, map->parts.items, map->parts.count);
}

static void map_destroy(struct object *object) { tensor_vector_free(&((struct sparse_map *)object)->parts); }

static size_t map_weigh(const struct object *object) {
    return tensor_vector_weight(&((const struct sparse_map *)object)->parts, NULL);
}

static const struct object_type sparse_map_type = {"map of sparse tensors", sizeof(struct sparse_map), map_copy,
                                                   map_destroy, .weigh = map_weigh};

// A map that is not given a name has that of the node that fills it.
static gdbg_status *map_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    resource_id *id = NULL;
    SCOPED(text) key = {0};
    TRY(KERNEL_PARAMS(setup, id));
    struct bytes name = attr_string(node, "shared_name");
    text_printf(&key, "%s/%s/%s", sparse_map_type.name, attr_string(node, "container").data,
                name.size ? name.data : node->name);
    TRY(text_status(&key));
    return store_slot(setup->env->store, text_bytes(&key), node, id);
}

static gdbg_status *add_to_map_compute(struct kernel_call *call) {
    SCOPED(tensor_vector) parts = {0};
    struct sparse_map *map = NULL;
    bool by_rows = call->def->variant == ADD_ROWS;
    for (int i = 0; i < PARTS; i++) TRY(kernel_expect_rank(call, i, i == INDICES ? 2 : 1));
    TRY(by_rows ? sparse_parts_of_rows(call, &parts) : tensor_vector_extend(&parts, call->in, PARTS));
    TRY(kernel_output(call, 0, by_rows ? SHAPE((int64_t)parts.count / PARTS) : SCALAR_SHAPE));
    TRY(store_edit_or_new(call->env->store, *(const resource_id *)call->params, &sparse_map_type, &map));
    size_t next = map->parts.count;
    TRY(tensor_vector_resize(&map->parts, next + parts.count));
    for (int empty = 0; empty < 2; empty++) { // TensorFlow numbers the empty rows last
        for (size_t at = 0; at < parts.count; at += PARTS) {
            if ((parts.items[at + VALUES]->count == 0) != empty) continue;
            ((int64_t *)call->out[0]->data)[at / PARTS] = map->first + (int64_t)(next / PARTS);
            for (size_t i = 0; i < PARTS; i++) map->parts.items[next++] = tensor_retain(parts.items[at + i]);
        }
    }
    return NULL;
}

static void drop_taken(struct sparse_map *map) {
    size_t taken = 0;
    while (taken < map->parts.count && !map->parts.items[taken]) taken += PARTS;
    map->parts.count -= taken;
    for (size_t i = 0; i < map->parts.count; i++) map->parts.items[i] = map->parts.items[i + taken];
    map->first += (int64_t)(taken / PARTS);
}

static gdbg_status *take_from_map_compute(struct kernel_call *call) {
    SCOPED(tensor_vector) parts = {0};
    const int64_t *handles = call->in[0]->data;
    struct sparse_map *map = NULL;
    TRY(kernel_expect_rank(call, 0, 1));
    if (call->in[0]->count == 0) return INVALID("sparse_handles must not be empty");
    TRY(store_edit_or_new(call->env->store, *(const resource_id *)call->params, &sparse_map_type, &map));
    for (size_t i = 0; i < call->in[0]->count; i++) {
        size_t at = (size_t)(handles[i] - map->first);
        if (at >= map->parts.count / PARTS || !map->parts.items[at * PARTS])
            return INVALID("the map has no sparse tensor with the handle %" PRId64, handles[i]);
        TRY(tensor_vector_extend(&parts, map->parts.items + at * PARTS, PARTS));
    }
    TRY(sparse_output_joined(call, &call->in[0]->shape, &parts));
    for (size_t i = 0; i < parts.count; i++)
        tensor_replace(&map->parts.items[(size_t)(handles[i / PARTS] - map->first) * PARTS + i % PARTS], NULL);
    drop_taken(map);
    return NULL;
}

const struct kernel_def sparse_map_kernels[] = {
    {"AddSparseToTensorsMap", DT_ANY, add_to_map_compute, map_prepare, .variant = ADD_WHOLE},
    {"AddManySparseToTensorsMap", DT_ANY, add_to_map_compute, map_prepare, .variant = ADD_ROWS},
    {"TakeManySparseFromTensorsMap", DT_ANY, take_from_map_compute, map_prepare},
    {0},
};
