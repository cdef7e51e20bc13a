#include "runtime/kernels/data/element.h"

#include "runtime/kernels/containers/elements.h"

static void element_destroy(struct object *object) {
    struct data_element *element = (struct data_element *)object;
    lineage_release(element->lineage);
    for (int i = 0; i < element->count; i++) tensor_release(element->components[i]);
}

static const struct object_type element_type = {"element", sizeof(struct data_element), .destroy = element_destroy};

gdbg_status *data_element_new(int count, struct data_lineage *lineage, struct data_element **out) {
    AUTO(data_lineage) owned = lineage;
    TRY(ALLOCATED(owned));
    struct data_element *element = object_new_extended(&element_type, (size_t)count, sizeof(gdbg_tensor *));
    TRY(ALLOCATED(element));
    if (owned->width != count) owned->width = count;
    element->lineage = STEAL(owned);
    element->count = count;
    *out = element;
    return NULL;
}

gdbg_status *data_element_of(gdbg_tensor *const *components, int count, struct data_lineage *lineage,
                             struct data_element **out) {
    TRY(data_element_new(count, lineage, out));
    for (int i = 0; i < count; i++) (*out)->components[i] = tensor_retain(components[i]);
    return NULL;
}

size_t data_element_weight(const struct data_element *element) {
    size_t bytes = sizeof *element + sizeof *element->lineage;
    for (int i = 0; i < element->count; i++) bytes += tensor_weight(element->components[i], NULL);
    return bytes;
}

gdbg_status *data_element_of_rows(gdbg_tensor *const *tensors, int count, int64_t row, struct data_lineage *lineage,
                                  struct data_element **out) {
    AUTO(data_element) element = NULL;
    TRY(data_element_new(count, lineage, &element));
    for (int i = 0; i < count; i++) {
        struct shape shape = element_shape_tail(&tensors[i]->shape);
        size_t offset = (size_t)row * shape_span(&shape, 0, shape.rank) * dtype_size(tensors[i]->dtype);
        TRY(tensor_view(tensors[i], tensors[i]->dtype, &shape, offset, &element->components[i]));
    }
    *out = STEAL(element);
    return NULL;
}

gdbg_status *count_shared_rows(gdbg_tensor *const *tensors, int count, int64_t *out) {
    *out = 0;
    for (int i = 0; i < count; i++) {
        const struct shape *shape = &tensors[i]->shape;
        if (shape->rank == 0) return INVALID("component %d is a scalar, and has no rows", i);
        if (i && shape->dims[0] != *out) {
            return INVALID("component %d has shape %s, but component 0 has %lld rows", i, SHAPE_TEXT(shape),
                           (long long)*out);
        }
        *out = shape->dims[0];
    }
    return NULL;
}
