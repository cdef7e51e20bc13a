// TensorMap: a variant that maps tensors to tensors. Its elements are keys and values in turn, in order of insertion.
#include "runtime/kernels/containers/variant.h"

static gdbg_status *empty_compute(struct kernel_call *call) {
    AUTO(variant) map = variant_new(&map_type);
    TRY(ALLOCATED(map));
    return variant_output(call, map);
}

// The place of the key in input 1, which is the count of elements if the map lacks it.
static gdbg_status *find_key(const struct kernel_call *call, const struct variant **map, size_t *at) {
    if (dtype_kind(call->in[1]->dtype) == KIND_OPAQUE)
        return INVALID("a key cannot be a %s", dtype_name(call->in[1]->dtype));
    TRY(variant_input(call, 0, &map_type, map));
    *at = variant_find_key(*map, call->in[1]);
    return NULL;
}

static gdbg_status *find_known_key(const struct kernel_call *call, const struct variant **map, size_t *at) {
    TRY(find_key(call, map, at));
    return *at < (*map)->elements.count ? NULL : INVALID("the map does not have the key");
}

static gdbg_status *has_key_compute(struct kernel_call *call) {
    const struct variant *map = NULL;
    size_t at = 0;
    TRY(find_key(call, &map, &at));
    return kernel_output_from(call, 0, SCALAR_SHAPE, &(bool){at < map->elements.count});
}

static gdbg_status *lookup_compute(struct kernel_call *call) {
    const struct variant *map = NULL;
    size_t at = 0;
    TRY(find_known_key(call, &map, &at));
    gdbg_tensor *value = map->elements.items[at + 1];
    if (value->dtype != call->out_ports[0].dtype)
        return INVALID("the key's value is %s, not %s", dtype_name(value->dtype), dtype_name(call->out_ports[0].dtype));
    kernel_forward(call, 0, value);
    return NULL;
}

static gdbg_status *insert_compute(struct kernel_call *call) {
    const struct variant *seen = NULL;
    struct variant *map = NULL;
    size_t at = 0;
    TRY(find_key(call, &seen, &at));
    call->expiring = 0; // what follows the copy can fail
    TRY(variant_output_copy(call, &map));
    TRY(variant_admit(map, call->in[2]));
    if (at == map->elements.count) return tensor_vector_extend(&map->elements, call->in + 1, 2);
    tensor_replace(&map->elements.items[at + 1], tensor_retain(call->in[2]));
    return NULL;
}

static gdbg_status *erase_compute(struct kernel_call *call) {
    const struct variant *seen = NULL;
    struct variant *map = NULL;
    size_t at = 0;
    TRY(find_known_key(call, &seen, &at));
    TRY(variant_output_copy(call, &map));
    gdbg_tensor **items = map->elements.items;
    for (size_t i = at; i < at + 2; i++) tensor_release(items[i]);
    map->elements.count -= 2;
    for (size_t i = at; i < map->elements.count; i++) items[i] = items[i + 2];
    return NULL;
}

static gdbg_status *size_compute(struct kernel_call *call) {
    const struct variant *map = NULL;
    TRY(variant_input(call, 0, &map_type, &map));
    return kernel_output_ints(call, 0, SCALAR_SHAPE, &(int64_t){(int64_t)map->elements.count / 2});
}

static gdbg_status *keys_compute(struct kernel_call *call) {
    const struct variant *map = NULL;
    gdbg_tensor **keys = NULL;
    TRY(variant_input(call, 0, &map_type, &map));
    size_t count = map->elements.count / 2;
    if (count == 0) return INVALID("the map is empty");
    TRY(SCRATCH(call, keys, count));
    for (size_t i = 0; i < count; i++) {
        keys[i] = map->elements.items[2 * i];
        if (keys[i]->dtype != call->out_ports[0].dtype)
            return INVALID("a key is %s, not %s", dtype_name(keys[i]->dtype), dtype_name(call->out_ports[0].dtype));
    }
    return elements_stack(call, keys, count, keys[0]->shape);
}

const struct kernel_def map_kernels[] = {
    {"EmptyTensorMap", DT_ANY, empty_compute},    {"TensorMapHasKey", DT_ANY, has_key_compute},
    {"TensorMapLookup", DT_ANY, lookup_compute},  {"TensorMapInsert", DT_ANY, insert_compute},
    {"TensorMapErase", DT_ANY, erase_compute},    {"TensorMapSize", DT_ANY, size_compute},
    {"TensorMapStackKeys", DT_ANY, keys_compute}, {0},
};
