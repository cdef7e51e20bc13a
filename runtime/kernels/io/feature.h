// The features of an encoded Example (proto/example.proto), read where they lie.
#pragma once

#include "base/strmap.h"
#include "base/vec.h"
#include "runtime/elements/dtype.h"

struct feature {
    enum dtype dtype;  // DT_INVALID if it is absent or holds no list
    struct bytes list; // the encoded BytesList, FloatList or Int64List
    size_t count;
};

// `wanted` maps names to `struct feature *`, which are filled in for the features that the example has.
MUST_USE gdbg_status *example_find_features(struct bytes example, const struct strmap *wanted);

typedef VEC(struct feature) feature_list;

// Appends the steps of a SequenceExample's feature list, if it has one of that name.
MUST_USE gdbg_status *example_find_list(struct bytes example, struct bytes name, feature_list *steps, bool *found);

// Writes feature->count elements. Strings point into the example.
void feature_read(const struct feature *feature, void *elements);
