// A node's attribute from an encoded AttrValue.
#pragma once

#include "base/file.h"
#include "runtime/graph/model.h"

// Where an attribute is written, which gives meaning to the two kinds of value that refer to something else.
struct attr_source {
    struct model *model;
    const struct mapped_file *file; // as for tensor_proto_read
    gdbg_status *(*fill_placeholder)(void *context, struct bytes name, struct attr *out);
    gdbg_status *(*name_function)(void *context, struct bytes name_attr_list, struct bytes *out);
    void *context;
};

// Sets everything but attr->name; the values belong to the model. DataLoss means that the message is malformed; after
// InvalidArgument or Unimplemented, only this attribute is unusable.
MUST_USE gdbg_status *attr_proto_decode(const struct attr_source *source, struct bytes message, struct attr *attr);
