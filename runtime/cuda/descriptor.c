#include "runtime/cuda/descriptor.h"

#include <stdlib.h>

// Destroying fails only for what is no descriptor.
void descriptors_free(struct descriptors *descriptors) {
    while (descriptors->count) {
        cudnnBackendDescriptor_t last = descriptors->items[--descriptors->count];
        if (last) (void)cudnnBackendDestroyDescriptor(last);
    }
    free(STEAL(descriptors->items));
}

static const struct device_fault *make_room(struct descriptors *descriptors) {
    cudnnBackendDescriptor_t *items = reallocarray(descriptors->items, descriptors->count + 1, sizeof *items);
    if (!items) return fault_host_memory();
    descriptors->items = items;
    return NULL;
}

const struct device_fault *descriptors_take(struct descriptors *descriptors, cudnnBackendDescriptor_t *item) {
    CHECK(make_room(descriptors));
    descriptors->items[descriptors->count++] = STEAL(*item);
    return NULL;
}

const struct device_fault *descriptors_add_blank(struct descriptors *descriptors, cudnnBackendDescriptorType_t type,
                                                 cudnnBackendDescriptor_t *out) {
    CHECK(make_room(descriptors));
    CHECK(CUDNN(cudnnBackendCreateDescriptor, type, out));
    descriptors->items[descriptors->count++] = *out;
    return NULL;
}

const struct device_fault *descriptors_add(struct descriptors *descriptors, cudnnBackendDescriptorType_t type,
                                           const struct attribute *attributes, cudnnBackendDescriptor_t *out) {
    CHECK(descriptors_add_blank(descriptors, type, out));
    for (const struct attribute *next = attributes; next->values; next++)
        CHECK(CUDNN(cudnnBackendSetAttribute, *out, next->name, next->type, next->count, next->values));
    return CUDNN(cudnnBackendFinalize, *out);
}
