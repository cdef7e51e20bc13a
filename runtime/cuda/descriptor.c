#include "runtime/cuda/descriptor.h"

#include <stdlib.h>

// Destroying fails only for what is no descriptor.
void descriptors_free(struct descriptors *descriptors) {
    while (descriptors->count) (void)cudnnBackendDestroyDescriptor(descriptors->items[--descriptors->count]);
    free(STEAL(descriptors->items));
}

const struct device_fault *descriptors_add_blank(struct descriptors *descriptors, cudnnBackendDescriptorType_t type,
                                                 cudnnBackendDescriptor_t *out) {
    cudnnBackendDescriptor_t *items = reallocarray(descriptors->items, descriptors->count + 1, sizeof *items);
    if (!items) return fault_host_memory();
    descriptors->items = items;
    CHECK(CUDNN(cudnnBackendCreateDescriptor, type, out));
    items[descriptors->count++] = *out;
    return NULL;
}

const struct device_fault *descriptors_add(struct descriptors *descriptors, cudnnBackendDescriptorType_t type,
                                           const struct attribute *attributes, cudnnBackendDescriptor_t *out) {
    CHECK(descriptors_add_blank(descriptors, type, out));
    for (const struct attribute *next = attributes; next->values; next++)
        CHECK(CUDNN(cudnnBackendSetAttribute, *out, next->name, next->type, next->count, next->values));
    return CUDNN(cudnnBackendFinalize, *out);
}
