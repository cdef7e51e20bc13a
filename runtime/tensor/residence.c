#include "runtime/tensor/residence.h"

#include "base/buffer_pool.h"
#include "base/memory.h"
#include "runtime/device/cache.h"
#include "runtime/device/device.h"

#include <assert.h>

// A copy of all of a tensor's elements. A view uses its base's, unless it has one of its own.
struct residence {
    struct residence *next; // on another device
    struct cache_block block;
};

static gdbg_tensor *owner_of(const gdbg_tensor *tensor) { return tensor->base ? tensor->base : (gdbg_tensor *)tensor; }

static struct residence *residence_on(const gdbg_tensor *tensor, const struct device *device) {
    struct residence *copy = tensor->residences;
    while (copy && copy->block.device != device) copy = copy->next;
    return copy;
}

static char *own_address(const gdbg_tensor *tensor, const struct device *device) {
    struct residence *copy = residence_on(tensor, device);
    return copy ? cache_use(&copy->block) : NULL;
}

// Gives the tensor memory on the device, filled from the host's elements if it has any.
static gdbg_status *move_in(gdbg_tensor *tensor, struct device *device) {
    struct residence *copy = residence_on(tensor, device);
    if (!copy) {
        TRY(NEW(copy, 1));
        *copy = (struct residence){tensor->residences, {device, tensor_size(tensor), .is_only_copy = !tensor->data}};
        tensor->residences = copy;
    }
    gdbg_status *status = cache_admit(&copy->block);
    if (status)
        return status_append(status, ", for a %s tensor of shape %s", dtype_name(tensor->dtype),
                             SHAPE_TEXT(&tensor->shape));
    status = tensor->data ? device_upload(device, copy->block.address, tensor->data, tensor_size(tensor)) : NULL;
    if (status) cache_drop(&copy->block);
    return status;
}

void tensor_leave_devices(gdbg_tensor *tensor) {
    SCOPED(cache_visit) visit = cache_enter();
    for (struct residence *copy = atomic_exchange(&tensor->residences, NULL), *next = NULL; copy; copy = next) {
        next = copy->next;
        cache_drop(&copy->block);
        free(copy);
    }
}

gdbg_status *tensor_new_on(struct device *device, enum dtype dtype, const struct shape *shape, gdbg_tensor **out) {
    assert(dtype_suits_device(dtype));
    size_t count = 0;
    TRY(shape_count(shape, &count));
    if (count == 0) return tensor_new(dtype, shape, out);
    AUTO(gdbg_tensor) tensor = NULL;
    TRY(tensor_new(dtype, SCALAR_SHAPE, &tensor));
    tensor->data = NULL;
    tensor->count = count;
    tensor->shape = *shape;
    SCOPED(cache_visit) visit = cache_enter();
    TRY(move_in(tensor, device));
    *out = STEAL(tensor);
    return NULL;
}

gdbg_status *tensor_download(const gdbg_tensor *tensor) {
    SCOPED(cache_visit) visit = cache_enter();
    gdbg_tensor *owner = owner_of(tensor);
    if (!owner->data) {
        struct cache_block *block = &owner->residences->block;
        TRY(cache_copy_out(block, &owner->data));
        owner->pooled_size = block->size;
        block->is_only_copy = false;
    }
    ((gdbg_tensor *)tensor)->data = (char *)owner->data + tensor->offset;
    return NULL;
}

// A view brings its whole base along, for the sake of later views, unless that may be a data set that it is a batch of.
static gdbg_tensor *choose_traveller(const gdbg_tensor *tensor) {
    enum { LARGE_BYTES = 64 << 20 };
    size_t whole = tensor_size(owner_of(tensor));
    return whole > LARGE_BYTES && tensor_size(tensor) < whole ? (gdbg_tensor *)tensor : owner_of(tensor);
}

static char *find_address(const gdbg_tensor *tensor, const struct device *device) {
    char *shared = own_address(owner_of(tensor), device);
    return shared ? shared + tensor->offset : own_address(tensor, device);
}

gdbg_status *tensor_address(const gdbg_tensor *tensor, struct device *device, void **out) {
    *out = tensor->count ? find_address(tensor, device) : NULL;
    if (*out || tensor->count == 0) return NULL;
    TRY(tensor_fetch(tensor));
    gdbg_tensor *traveller = choose_traveller(tensor);
    TRY(move_in(traveller, device));
    *out = find_address(tensor, device);
    return NULL;
}

bool tensor_claim_on(gdbg_tensor *tensor, struct device *device) {
    gdbg_tensor *owner = owner_of(tensor);
    struct residence *copy = owner->residences;
    if (!copy || copy->block.device != device || copy->next || tensor->references != 1 || owner->references != 1)
        return false;
    if (owner->keeper || !status_ok(tensor_address(tensor, device, &(void *){NULL})) || !copy->block.address)
        return false;
    copy->block.is_only_copy = true;
    if (tensor != owner) tensor_leave_devices(tensor);
    if (owner->pooled_size) buffer_release(owner->data, owner->pooled_size);
    owner->pooled_size = 0;
    owner->data = tensor->data = NULL;
    atomic_store_explicit(&tensor->finiteness, 0, memory_order_relaxed);
    return true;
}
