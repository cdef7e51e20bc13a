// A node's attribute from an encoded AttrValue.
#pragma once

#include "base/file.h"
#include "runtime/graph/model.h"

// Sets everything but attr->name; the values belong to the model. `file` is as for tensor_proto_read. DataLoss means
// that the message is malformed; after InvalidArgument or Unimplemented, only this attribute is unusable.
MUST_USE gdbg_status *attr_proto_decode(struct model *model, struct bytes message, const struct mapped_file *file,
                                        struct attr *attr);
