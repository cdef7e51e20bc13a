// What a dump holds for dumps/ alone.
#pragma once

#include "dumps/format/dump.h"
#include "dumps/format/index.h"

// Where the value of an entry lies that no index describes.
struct dump_source {
    const char *path;
    struct bytes message; // the TensorProto, if its file stays mapped
    uint32_t sum;         // of that, since the file may be written to
};

// Where it lies while its run is packed: in PACK_FILE, in a constant of the model, or else in a file of its own.
struct packed_place {
    uint64_t offset;
    uint32_t size;
    gdbg_tensor *constant; // borrowed from the run
};

struct dump_storage {
    struct arena arena;              // strings, dimensions and frames
    const char **disk_names;         // by node id; NULL for nodes that the index does not name
    struct model *own_model;         // of a dump that was opened
    VEC(struct mapped_file *) files; // that sources point into
    VEC(struct arena) thread_arenas; // of the threads that read its files
    bool is_packed;
    VEC(struct packed_place) places; // of the entries, if it is

    // Of a dump that a writer made.
    struct written_run *written;
    gdbg_status *(*await_files)(struct written_run *written);
    void (*release)(struct written_run *written);
};

// An empty dump with its storage.
MUST_USE gdbg_status *dump_new(struct dump **out);

// Replaces the text with the path of the entry's file in the dump's folder.
void dump_entry_path(const struct dump *dump, const struct dump_entry *entry, struct text *path);

// An entry's own part of its item, which leaves out what refers to other items. The item borrows from `scratch`, which
// is overwritten.
void dump_entry_encode(const struct dump_entry *entry, struct text *scratch, struct index_item *item);
MUST_USE gdbg_status *dump_entry_decode(const struct index_item *item, struct arena *arena, struct dump_entry *entry);
