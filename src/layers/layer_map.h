// A model as its author thinks of it: which layer each node belongs to, whether it is part of the forward pass, the
// gradients or the optimizer, and which nodes are only plumbing. It is all told from the graph, without running it.
#pragma once

#include "runtime/graph/consumers.h"

enum stage { STAGE_FORWARD, STAGE_GRADIENTS, STAGE_OPTIMIZER, STAGE_COUNT };
extern const char *const stage_names[STAGE_COUNT];

struct node_place {
    // Its name scope or module within its own graph: "block1/conv" or "encoder.layers.0". A gradient has the path of
    // what it is the gradient of, and plumbing that of the node that it serves.
    struct bytes path;
    enum stage stage; // within its own graph: what a gradient calls is a gradient too
    // It only holds a value, passes one on, or works out a shape: constants, arguments, handles, reads and copies.
    bool is_plumbing;
    bool is_weight;     // an input that a capture feeds with one of the model's own weights, which is plumbing too
    bool is_wrapper;    // a call that says nothing that the path does not, and so takes no level of its own
    uint8_t parts_left; // how many of the innermost parts of its path its value leaves, within its stage
};

// A zeroed one is empty.
struct layer_map {
    const struct model *model;
    struct node_place *places; // by node id
    bool has_modules;          // paths are those of modules
    struct consumers consumers;
};

MUST_USE gdbg_status *layer_map_init(struct layer_map *map, const struct model *model);
void layer_map_free(struct layer_map *map);

static inline const struct node_place *layer_place(const struct layer_map *map, const struct node *node) {
    return &map->places[node->id];
}

// Takes the first part off a path that is not empty, and is part of a string.
struct bytes layer_path_take(const struct layer_map *map, struct bytes *path);
// All of a name before its last slash.
struct bytes layer_path_of_name(struct bytes name);

// Whether a call has only the name that the framework gave it, its op's.
bool call_is_nameless(const struct node *node);
