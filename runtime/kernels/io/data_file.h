// A file that ops read, perhaps compressed. Snapshots share it: how far it has been inflated is only a cache.
#pragma once

#include "runtime/kernels/kernel.h"

enum compression { COMPRESSION_NONE, COMPRESSION_ZLIB, COMPRESSION_GZIP };

struct data_file;

// A string from a tensor, as a path for the system. The caller frees it.
MUST_USE gdbg_status *path_from_bytes(struct bytes name, char **out);

MUST_USE gdbg_status *data_file_open(const struct kernel_env *env, struct bytes name, enum compression compression,
                                     struct data_file **out);
// For the end of every op that has read from the file. Returns `outcome`, the op's result, unless the file has changed
// since it was opened.
MUST_USE gdbg_status *data_file_check(const struct kernel_env *env, const struct data_file *file, gdbg_status *outcome);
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
