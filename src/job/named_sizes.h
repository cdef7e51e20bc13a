// Sizes for the names that an ONNX model gives its dimensions: "batch", or a formula such as "past + 1".
#pragma once

#include "runtime/graph/model.h"

// A zeroed one has no names.
struct named_sizes {
    VEC(const char *) names; // of the plain dimensions and of what formulas use, with NULL after the last
    int64_t *sizes;          // for each; SHAPE_UNKNOWN until it is set
    struct arena arena;
};

// Takes in the names in the shapes of the model's inputs.
MUST_USE gdbg_status *named_sizes_init(struct named_sizes *sizes, const struct model *model);
void named_sizes_free(struct named_sizes *sizes);

// The first size that a name is given stays. Does nothing for a formula, or NULL.
void named_sizes_set(struct named_sizes *sizes, const char *name, int64_t size);
// Gives this size to every name that has none.
void named_sizes_set_rest(struct named_sizes *sizes, int64_t size);
// SHAPE_UNKNOWN for NULL, and for what is not known yet.
int64_t named_sizes_get(const struct named_sizes *sizes, const char *name);
