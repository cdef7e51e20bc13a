// Tensors and shapes to and from encoded TensorProto and TensorShapeProto messages.
#pragma once

#include "base/file.h"
#include "proto/tensor.pb-c.h"
#include "runtime/ops/attr.h"

// The shape may be partly or wholly unknown.
MUST_USE gdbg_status *shape_proto_decode(struct bytes message, struct shape *out);
// The same from an unpacked message. NULL is a scalar's.
MUST_USE gdbg_status *shape_proto_convert(const Pb__TensorShapeProto *proto, struct shape *out);
// Appends the shape as field `number` of a message.
void shape_proto_add(struct text *out, uint32_t number, const struct shape *shape);

// A TensorProto whose elements have not been read yet.
struct tensor_proto {
    enum dtype dtype;
    struct shape shape;
    struct bytes message;
    struct bytes content; // tensor_content
    bool has_elements;    // there or in any of the typed lists
};

// Fails unless the dtype is known and the shape is one that a tensor can have.
MUST_USE gdbg_status *tensor_proto_open(struct bytes message, struct tensor_proto *out);

// Reads just the elements that are stored; the caller owns out->stored. If the message lies in `file`, which may be
// NULL, the pages of a large tensor are given back as they are copied. Resources and variants are Unimplemented.
MUST_USE gdbg_status *tensor_proto_read(const struct tensor_proto *proto, const struct mapped_file *file,
                                        struct literal *out);

// Both steps, and a short list of elements is filled out.
MUST_USE gdbg_status *tensor_proto_decode(struct bytes message, gdbg_tensor **out);

// The encoders append a message's fields, and the text remembers failure. Numbers go in tensor_content and strings in
// string_val; of resources and variants only the dtype and shape are written.
void tensor_proto_encode(const gdbg_tensor *tensor, struct text *out);
// The same without copying numbers: the message is what is appended, followed by the returned part of the tensor.
struct bytes tensor_proto_encode_head(const gdbg_tensor *tensor, struct text *out);
// The same with the elements in the dtype's own list.
void tensor_proto_encode_list(const gdbg_tensor *tensor, struct text *out);

// Points `strings` into `content`, which must be their lengths, `gap` other bytes, and then their bytes, and no more.
bool string_content_split(struct bytes content, size_t gap, struct bytes *strings, size_t count,
                          struct bytes *after_lengths);

// Makes each element of a bool tensor that came from a file 0 or 1. Does nothing for other types.
void tensor_normalize_bools(gdbg_tensor *tensor);
