// Recovers one graph from those that TensorFlow ran on each device. Its debug nodes go, its feeds get their own names
// back, and an edge that was cut into _Send and _Recv is whole again if both devices are there.
#pragma once

#include "dumps/format/dump.h"

// A node of one device's graph, or one that is named there and nowhere described.
struct placed_node {
    struct bytes name, op, message; // as TensorFlow has them
    struct bytes input;             // the first
    struct partition *partition;
    enum node_role { ROLE_KEPT, ROLE_DROPPED, ROLE_COPY, ROLE_FEED, ROLE_SEND, ROLE_RECEIVE } role;
    struct bytes channel;           // of a send or receive: what both ends have in common
    const struct placed_node *peer; // the send of a receive
    struct bytes shown;             // its name in the model
    int first_slot;                 // of a feed: the one that it stands for
    bool is_alias;                  // another node has its name in the model
};

struct partition {
    const char *device;
    struct strmap by_name;
};

struct partitions {
    struct arena arena;
    struct partition *devices;
    size_t device_count;
    VEC(struct placed_node *) nodes;
    VEC(struct mapped_file *) files;
    struct strmap by_shown_name, sends;
    struct text graph; // the GraphDef that is being put together
};

MUST_USE gdbg_status *partitions_init(struct partitions *self, const char *const *devices, size_t count);
void partitions_free(struct partitions *self);

// Nodes that the device has already stay as they are.
MUST_USE gdbg_status *partitions_add_graph(struct partitions *self, size_t device, const char *path);

// Adds a node of op UNRECORDED_OP if the device has none of that name, which must outlive `self`.
MUST_USE gdbg_status *partitions_find(struct partitions *self, size_t device, struct bytes name,
                                      const struct placed_node **out);

// Fills the dump's model, which must be empty, and says in notices what is missing from it.
MUST_USE gdbg_status *partitions_join(struct partitions *self, struct dump *dump);
