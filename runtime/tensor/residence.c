#include "runtime/tensor/residence.h"

#include "base/memory.h"
#include "runtime/device/device.h"
#include "runtime/tensor/buffer_pool.h"

#include <assert.h>

// A copy of all of a tensor's elements. A view uses its base's, unless it has one of its own.
struct residence {
    struct residence *next; // on another device
    struct device *device;
    char *address;
};

static gdbg_tensor *owner_of(const gdbg_tensor *tensor) { return tensor->base ? tensor->base : (gdbg_tensor *)tensor; }

static char *own_address(const gdbg_tensor *tensor, const struct device *device) {
    for (const struct residence *copy = tensor->residences; copy; copy = copy->next) {
        if (copy->device == device) return copy->address;
    }
    return NULL;
}

// Gives the tensor memory on the device, filled from `elements` unless that is NULL. Sessions on several threads may
// share a constant, so the memory is published only when it has been filled.
static gdbg_status *move_in(gdbg_tensor *tensor, struct device *device, const void *elements) {
    AUTO_FREE struct residence *copy = NULL;
    TRY(NEW(copy, 1));
    copy->device = device;
    gdbg_status *status = device_allocate(device, tensor_size(tensor), (void **)&copy->address);
    if (status)
        return status_append(status, ", for a %s tensor of shape %s", dtype_name(tensor->dtype),
                             SHAPE_TEXT(&tensor->shape));
    status = elements ? device_upload(device, copy->address, elements, tensor_size(tensor)) : NULL;
    if (status) {
        device_release(device, copy->address, tensor_size(tensor));
        return status;
    }
    struct residence *kept = STEAL(copy);
    while (!atomic_compare_exchange_weak(&tensor->residences, &kept->next, kept)) continue;
    return NULL;
}

void tensor_leave_devices(gdbg_tensor *tensor) {
    for (struct residence *copy = atomic_exchange(&tensor->residences, NULL), *next = NULL; copy; copy = next) {
        next = copy->next;
        device_release(copy->device, copy->address, tensor_size(tensor));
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
    TRY(move_in(tensor, device, NULL));
    *out = STEAL(tensor);
    return NULL;
}

gdbg_status *tensor_download(const gdbg_tensor *tensor) {
    gdbg_tensor *owner = owner_of(tensor);
    if (!owner->data) {
        const struct residence *copy = owner->residences;
        size_t size = tensor_size(owner);
        void *elements = buffer_acquire(size);
        TRY(ALLOCATED(elements));
        gdbg_status *status = device_download(copy->device, elements, copy->address, size);
        if (status) {
            buffer_release(elements, size);
            return status;
        }
        owner->data = elements;
        owner->pooled_size = size;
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
    TRY(move_in(traveller, device, traveller->data));
    *out = find_address(tensor, device);
    return NULL;
}

bool tensor_claim_on(gdbg_tensor *tensor, const struct device *device) {
    gdbg_tensor *owner = owner_of(tensor);
    const struct residence *copy = owner->residences;
    if (!copy || copy->device != device || copy->next || tensor->references != 1 || owner->references != 1)
        return false;
    if (tensor != owner) tensor_leave_devices(tensor);
    if (owner->pooled_size) buffer_release(owner->data, owner->pooled_size);
    owner->pooled_size = 0;
    owner->data = tensor->data = NULL;
    atomic_store_explicit(&tensor->finiteness, 0, memory_order_relaxed);
    return true;
}
