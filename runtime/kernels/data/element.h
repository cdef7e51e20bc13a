// What a pipeline passes from stage to stage: a flat list of tensors, with where they came from.
#pragma once

#include "runtime/kernels/data/lineage.h"

// Immutable once it is shared.
struct data_element {
    struct object object;
    struct data_lineage *lineage;
    bool seen_before; // the buffer that holds it took it in after a whole pass over the data
    int count;
    gdbg_tensor *components[]; // sealed
};

// The components start NULL. Takes over `lineage`, whose width it sets; NULL stands for a lack of memory.
MUST_USE gdbg_status *data_element_new(int count, struct data_lineage *lineage, struct data_element **out);
// The same, with references to `components`.
MUST_USE gdbg_status *data_element_of(gdbg_tensor *const *components, int count, struct data_lineage *lineage,
                                      struct data_element **out);

static inline struct data_element *data_element_retain(struct data_element *element) {
    return (struct data_element *)object_retain((struct object *)element);
}
static inline void data_element_release(struct data_element *element) { object_release((struct object *)element); }
DEFINE_AUTO(data_element, data_element_release)

typedef gdbg_status *element_visitor(void *context, const struct data_element *element);

// The memory that it keeps in use, roughly.
size_t data_element_weight(const struct data_element *element);

// Row `row` of each tensor, all of which must have it.
MUST_USE gdbg_status *data_element_of_rows(gdbg_tensor *const *tensors, int count, int64_t row,
                                           struct data_lineage *lineage, struct data_element **out);
// The first dimension that the tensors share.
MUST_USE gdbg_status *count_shared_rows(gdbg_tensor *const *tensors, int count, int64_t *out);
