// The contents of the files in tfdbg's layout, each of which is one Event. The encoders append, and the text remembers
// failure.
#pragma once

#include "base/file.h"
#include "dumps/format/dump.h"

// A tensor's file is what this appends, followed by the returned part of `value`. That is NULL if the entry has none.
// `scratch` is overwritten.
struct bytes tfdbg_encode_tensor(const struct dump_entry *entry, const gdbg_tensor *value, const char *disk_name,
                                 struct text *scratch, struct text *out);

// Finds the encoded TensorProto in a tensor's file.
MUST_USE gdbg_status *tfdbg_find_tensor(struct bytes file, struct bytes *out);
// Likewise the GraphDef in a graph's file, and the JSON in a file of core metadata.
MUST_USE gdbg_status *tfdbg_find_graph(struct bytes file, struct bytes *out);
MUST_USE gdbg_status *tfdbg_find_metadata(struct bytes file, struct bytes *out);

// The name in the first handle of a resource tensor's content. Empty if there is none.
struct bytes tfdbg_handle_name(struct bytes content);

// The model's nodes, those of functions too, in one graph and under their disk names. A fed node has no inputs there:
// TensorFlow's reader would want them dumped before it. It also wants each node on one device, so `device`, unless
// NULL, keeps those whose entries it has; nodes without any go with the first entry.
void tfdbg_encode_graph(const struct dump *dump, const char *device, struct text *out);

void tfdbg_encode_metadata(const struct dump *dump, uint64_t time, struct text *out);

// As mapped_file_open, but refuses a pipe or device, which could keep a reader waiting for ever.
MUST_USE gdbg_status *regular_file_open(const char *path, struct mapped_file **out);
