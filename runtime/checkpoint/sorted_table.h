// LevelDB's file of keys in bytewise order with their values, which both kinds of checkpoint use.
#pragma once

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"
#include "base/vec.h"

struct sorted_entry {
    struct bytes key, value;
};
typedef VEC(struct sorted_entry) sorted_entry_list;

struct sorted_table;

// Whether a file ends as a table does.
bool sorted_table_recognise(struct bytes file);

// Blocks are read and checked when first needed. Keys and values last as long as the table. Errors name the file.
MUST_USE gdbg_status *sorted_table_open(const char *path, struct sorted_table **out);
void sorted_table_close(struct sorted_table *table);
DEFINE_AUTO(sorted_table, sorted_table_close)

const char *sorted_table_path(const struct sorted_table *table);
const struct mapped_file *sorted_table_file(const struct sorted_table *table);

// `*value` is NULL if the key is not there.
MUST_USE gdbg_status *sorted_table_find(struct sorted_table *table, struct bytes key, const struct bytes **value);
// Appends every entry.
MUST_USE gdbg_status *sorted_table_list(struct sorted_table *table, sorted_entry_list *out);

// Gathers a table's entries, in any order. A zeroed one is empty.
struct sorted_builder {
    struct text key, value; // of the next entry: write them, then call sorted_builder_add
    struct arena arena;
    sorted_entry_list entries;
};

MUST_USE gdbg_status *sorted_builder_add(struct sorted_builder *builder);
// Fails if two keys are equal. The caller checks the stream for errors.
MUST_USE gdbg_status *sorted_builder_write(struct sorted_builder *builder, FILE *stream);
void sorted_builder_free(struct sorted_builder *builder);
