// Whole files in and out. Every error names the path.
#pragma once

#include "base/bytes.h"
#include "base/status.h"

#include <stdio.h>

// Tells the versions of a file apart without reading it. All zero if there is no such file.
struct file_stamp {
    uint64_t device, inode, size;
    uint64_t modified, altered; // in nanoseconds: the contents, and the inode
    bool is_pipe;
};
struct file_stamp file_stamp_of(const char *path);
bool file_stamp_equal(const struct file_stamp *a, const struct file_stamp *b);

// A file's contents, read-only. A small file or a pipe is copied. A large file is mapped, so its bytes change if it is
// written to, and turn to zeros if it shrinks: trust what was made of them only after a checksum or mapped_file_check.
struct mapped_file {
    struct bytes bytes;
    struct mapping *mapping; // NULL for a copy
    char *path;
    struct file_stamp stamp; // when it was opened
    bool torn;               // it changed while it was copied
};

MUST_USE gdbg_status *mapped_file_open(const char *path, struct mapped_file **out);
// Returns `outcome`, the result of reading the file, unless the file has changed under the reader: then an error that
// says so takes its place.
MUST_USE gdbg_status *mapped_file_check(const struct mapped_file *file, gdbg_status *outcome);
// Gives back the memory behind a part that has been read. The part stays valid. `file` may be NULL.
void mapped_file_forget(const struct mapped_file *file, struct bytes part);
// For a reader that moves forward: forgets from `*mark` to `position`, and moves the mark, once that is worth a call.
void mapped_file_forget_to(const struct mapped_file *file, const char **mark, const char *position);
// Copies `part`, forgetting it step by step if it is large, so that it is never in memory twice. Heeds Ctrl-C.
MUST_USE gdbg_status *mapped_file_copy(const struct mapped_file *file, void *to, struct bytes part);
void mapped_file_close(struct mapped_file *file);
DEFINE_AUTO(mapped_file, mapped_file_close)

// A file that replaces `path` in one step when committed, and leaves nothing behind otherwise. A path that is not a
// regular file (/dev/stdout, a pipe) is written directly.
struct new_file {
    FILE *stream; // errors are checked by new_file_commit
    char *path, *temporary_path;
};

MUST_USE gdbg_status *new_file_open(const char *path, struct new_file **out);
MUST_USE gdbg_status *new_file_commit(struct new_file *file);
void new_file_close(struct new_file *file);
DEFINE_AUTO(new_file, new_file_close)

// Writes a large block step by step, and fails only for Ctrl-C. Other errors stay in the stream.
MUST_USE gdbg_status *stream_write(FILE *stream, struct bytes bytes);

// Replaces `path` with `contents`, through a new_file.
MUST_USE gdbg_status *file_write(const char *path, struct bytes contents);

// Creates a folder and those above it, as `mkdir -p` does.
MUST_USE gdbg_status *folder_create(const char *path, unsigned mode);

bool path_exists(const char *path);
bool path_is_folder(const char *path);
