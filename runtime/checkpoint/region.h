// A box within a stored tensor. TensorFlow calls it a slice: a partitioned variable is saved as several.
#pragma once

#include "base/text.h"
#include "proto/checkpoint.pb-c.h"
#include "runtime/tensor/tensor.h"

enum { WHOLE_AXIS = -1 };

// The constructors check that the box lies within `whole`.
struct region {
    struct shape whole;
    int64_t start[MAX_RANK], length[MAX_RANK]; // a length may be WHOLE_AXIS
};

struct region region_whole(const struct shape *shape);
// From "200 2 100,100:-": the whole shape, and then a start and length, or a dash, for each axis.
MUST_USE gdbg_status *region_parse(struct bytes text, struct region *out);
MUST_USE gdbg_status *region_from_proto(const struct shape *whole, const Pb__TensorSliceProto *proto,
                                        struct region *out);

struct shape region_shape(const struct region *region);
size_t region_count(const struct region *region);
// Whether it is WHOLE_AXIS throughout.
bool region_is_whole(const struct region *region);

// The box that two regions of one tensor share, which may be empty.
struct region region_overlap(const struct region *a, const struct region *b);
// Copies that box between tensors that each hold their region. Strings are only borrowed.
void region_copy_overlap(gdbg_tensor *to, const struct region *to_region, const gdbg_tensor *from,
                         const struct region *from_region);

// Appends a TensorSliceProto as field `number` of a message.
void region_add_proto(struct text *out, uint32_t number, const struct region *region);
// Appends the key under which a table holds this region of the tensor `name`.
void region_add_key(struct text *out, struct bytes name, const struct region *region);
