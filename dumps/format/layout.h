// The names of the files in a run's folder. docs/dumps.md describes them.
#pragma once

#include "runtime/graph/graph.h"

#define INDEX_FILE "gdbg_index"
#define MODEL_FILE "gdbg_model"
#define PACK_FILE "gdbg_pack"
#define DEVICE_FOLDER_PREFIX "_tfdbg_device_"
#define GRAPH_FILE_PREFIX "_tfdbg_graph_"
#define METADATA_FILE_PREFIX "_tfdbg_core_metadata_"

enum { MOST_NAME_PARTS = 32 }; // of a disk name

// In a packed run, the tensors' files that would be smaller than this lie end to end in PACK_FILE, in the index's
// order.
enum { LEAST_UNPACKED_SIZE = 64 << 10 };
static inline bool goes_in_pack(uint64_t file_size) { return file_size && file_size < LEAST_UNPACKED_SIZE; }

// What a node is called in paths and in the graph that TensorFlow reads: node->name itself where that is safe, and
// otherwise a name in `arena` that no other node of the model has. NULL if memory runs out.
const char *disk_name_of(const struct node *node, struct arena *arena);

// Whether a disk name that was read from a file leads to a place inside its folder.
bool disk_name_is_safe(struct bytes name);

// "/job:localhost/replica:0/task:0/device:CPU:0" for "CPU:0"; a name that is in full already stays as it is.
void layout_add_full_device(struct text *out, struct bytes device);

// These replace the text with a path inside the run's folder. `start` is the time at which the run began.
void layout_metadata_path(struct text *out, uint64_t run, uint64_t start);
void layout_graph_path(struct text *out, struct bytes device, uint64_t start);
void layout_tensor_path(struct text *out, struct bytes device, struct bytes disk_name, uint64_t slot, uint64_t time);
