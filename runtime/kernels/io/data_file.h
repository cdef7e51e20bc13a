// A file that ops read, perhaps compressed. To its users it never changes, so snapshots share it: how far it has been
// inflated is only a cache.
#pragma once

#include "base/bytes.h"
#include "runtime/tensor/object.h"

enum compression { COMPRESSION_NONE, COMPRESSION_ZLIB, COMPRESSION_GZIP };

struct data_file;

// A string from a tensor, as a path for the system. The caller frees it.
MUST_USE gdbg_status *path_from_bytes(struct bytes name, char **out);

MUST_USE gdbg_status *data_file_open(struct bytes name, enum compression compression, struct data_file **out);
// Both accept NULL.
struct data_file *data_file_retain(struct data_file *file);
void data_file_release(struct data_file *file);
DEFINE_AUTO(data_file, data_file_release)

const char *data_file_path(const struct data_file *file);

// The contents from `offset` on: at least `size` bytes of them unless the file ends first, and all of them if it is
// not compressed. Valid until the next call. Errors name the file.
MUST_USE gdbg_status *data_file_view(struct data_file *file, size_t offset, size_t size, struct bytes *out);

// Gives the line at `*offset` of an uncompressed file, without its LF or CRLF, and moves the offset past it. Returns
// false at the end.
bool data_file_line(const struct data_file *file, size_t *offset, struct bytes *line);
