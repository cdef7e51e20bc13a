// The index of a run: a line with the format's version, then TFRecords whose protobuf fields are the items below. An
// item is itself a flat message. It is written before the files that it stands for, so the index names all that may
// exist.
#pragma once

#include "base/file.h"
#include "base/vec.h"
#include "proto/wire.h"

enum { INDEX_VERSION = 2 };
#define INDEX_HEADING "gdbg index "

// Devices, nodes and frames are numbered from 1, in the order of their items.
enum item_kind {
    ITEM_NONE, // past the end
    ITEM_RUN,  // first
    ITEM_DEVICE,
    ITEM_NODE,
    ITEM_FEED,
    ITEM_FETCH,
    ITEM_TARGET,
    ITEM_FRAME,
    ITEM_TENSOR,
    ITEM_END, // last, once every file is complete
};

// The fields of each kind. A number that is missing is 0.
enum { RUN_NUMBER = 1, RUN_START, RUN_THREAD, RUN_MODEL_PATH, RUN_MODEL_SIZE };
enum { DEVICE_NAME = 1 };
enum { NAMED_NODE = 1, NAMED_FUNCTION, NAMED_ON_DISK }; // the last only if it differs from the first
enum { EDGE_NODE = 1, EDGE_SLOT };                      // of feeds, fetches, targets, frames and tensors
enum { FRAME_PARENT = 3, FRAME_PASS };                  // the iteration plus one
enum {
    TENSOR_FRAME = 3,
    TENSOR_DEVICE,
    TENSOR_TIME, // since RUN_START
    TENSOR_FILE_SIZE,
    TENSOR_TYPE,
    TENSOR_DIMS,
    TENSOR_BYTES,
    TENSOR_COUNTS,  // packed, in the order of struct tensor_stats
    TENSOR_FIGURES, // doubles, likewise
    TENSOR_VALUE,
    TENSOR_FED,
    TENSOR_DESCRIPTION,
    MOST_ITEM_FIELDS,
};
enum { END_ERROR = 1, END_OMITTED };

struct index_item {
    enum item_kind kind;
    uint64_t numbers[MOST_ITEM_FIELDS];
    struct bytes strings[MOST_ITEM_FIELDS]; // `data` is NULL in those that are missing
};

void index_add_item(struct text *out, const struct index_item *item);

struct index_reader {
    struct mapped_file *file;
    size_t offset; // of the next record
    struct wire_reader items;
    uint64_t run, start;
    VEC(struct bytes) devices, disk_names;
};

// `reader` is zeroed. Unimplemented for a newer version.
MUST_USE gdbg_status *index_reader_open(struct index_reader *reader, const char *path);
void index_reader_free(struct index_reader *reader);

// Checks the item's place and the devices and nodes that it refers to. A record that is cut short is the end.
MUST_USE gdbg_status *index_next(struct index_reader *reader, struct index_item *item);

// Replaces the text with the path, in the run's folder, of the file that the item stands for. False if there is none.
bool index_item_path(const struct index_reader *reader, const struct index_item *item, struct text *path);

#define INDEX_DAMAGED(...) status_prefix(status_new(GDBG_DATA_LOSS, __VA_ARGS__), "the index is damaged")
