// cuDNN's descriptors, each made in one call from a list of attributes.
#pragma once

#include "runtime/cuda/fault.h"

struct attribute {
    cudnnBackendAttributeName_t name;
    cudnnBackendAttributeType_t type;
    const void *values; // NULL ends a list
    int64_t count;
};

#define ATTRIBUTE(name, type, value) \
    { CUDNN_ATTR_##name, CUDNN_TYPE_##type, &(value), 1 }
#define INTEGERS(name, values, count) \
    { CUDNN_ATTR_##name, CUDNN_TYPE_INT64, values, count }
#define PART(name, descriptor) ATTRIBUTE(name, BACKEND_DESCRIPTOR, descriptor)

// Owns descriptors. Some refer to others, so they are destroyed together, the latest first.
struct descriptors {
    cudnnBackendDescriptor_t *items;
    size_t count;
};
void descriptors_free(struct descriptors *descriptors);

// Moves an item of another list to this one, and leaves NULL in its place.
MUST_USE const struct device_fault *descriptors_take(struct descriptors *descriptors, cudnnBackendDescriptor_t *item);
// An empty descriptor, for cuDNN to fill.
MUST_USE const struct device_fault *descriptors_add_blank(struct descriptors *descriptors,
                                                          cudnnBackendDescriptorType_t type,
                                                          cudnnBackendDescriptor_t *out);
// A finalised one.
MUST_USE const struct device_fault *descriptors_add(struct descriptors *descriptors, cudnnBackendDescriptorType_t type,
                                                    const struct attribute *attributes, cudnnBackendDescriptor_t *out);
#define DESCRIBE(descriptors, out, type, ...) \
    descriptors_add(descriptors, type, (const struct attribute[]){__VA_ARGS__, {0}}, out)
