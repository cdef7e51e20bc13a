// Writing dumps by hand, and looking at what is on disk.
#pragma once

#include "dumps/write/writer.h"
#include "tests/support/graphs.h"

enum { NO_LIMIT = 1 << 30 };

// The root is scratch_path(name).
struct dump_writer *writer_at(const char *name, uint64_t limit);
struct dump *begin_run(struct dump_writer *writer, const struct model *model, uint64_t run);

// Adds a tensor of the main graph with the value that `text` spells.
void add_tensor(struct dump *dump, const char *name, const char *text);
// A whole run with one tensor.
struct dump *dump_one(struct dump_writer *writer, const struct model *model, uint64_t run, const char *name,
                      const char *text);

void assert_entry_is(const struct dump *dump, size_t index, const char *text);
MUST_USE gdbg_status *try_entry(const struct dump *dump, size_t index);

// Valid until the program ends, like scratch_path. find_file takes a shell pattern that must match exactly one.
const char *path_in(const char *folder, const char *name);
const char *find_file(const char *folder, const char *pattern);
size_t count_matches(const char *folder, const char *pattern);
