// A graph seen as a neural network: where its data comes in, which nodes are its layers, and what lies between them.
#pragma once

#include "src/training/training.h"

// More of the training's marks.
enum {
    MARK_INPUT = 1 << 8,      // data comes in here
    MARK_FROM_INPUT = 1 << 9, // the input itself included
    MARK_FROM_DATA = 1 << 10, // from an input or from random numbers
    MARK_LAYER = 1 << 11,     // the product of data and weights, or an embedding
    MARK_LEARNED = 1 << 12,   // computed from both data and weights
    MARK_FROM_TRAINED = 1 << 13,
    MARK_FEEDS_LAYER = 1 << 14,
    MARK_USED = 1 << 15,         // it goes into a fetch, a gradient or a variable
    MARK_FROM_COUNTER = 1 << 16, // from a variable that is one integer

    // The rules set these.
    MARK_SMOOTH = 1 << 17,        // computed from a trained layer by way of floats
    MARK_GETS_GRADIENT = 1 << 18, // no op between it and a loss blocks the gradient
    MARK_BEFORE_END = 1 << 19,    // it goes into a loss
    MARK_WEIGHED = 1 << 20,       // and not only into a term of it that has a weight of 0
    MARK_VARIES = 1 << 21,        // with the input
    MARK_PREDICTS = 1 << 22,      // it does so by way of a layer
};

// A zeroed one is empty.
struct network {
    struct training training;
    tensor_ids fetches;
    tensor_ids layers; // in the order of the flow
    uint32_t *depths;  // by tensor id: the most layers on a way there, itself included
};

// `included` is as for training_find. `feeds` are those that hold data; with none, all placeholders are taken to.
MUST_USE gdbg_status *network_init(struct network *network, const struct model *model, const bool *included,
                                   const edge_list *feeds, const edge_list *fetches);
void network_free(struct network *network);

// Whether the tensor has any of the marks.
static inline bool marked(const struct network *network, tensor_id id, uint32_t marks) {
    return network->training.marks[id] & marks;
}
static inline const struct flow *network_flow(const struct network *network) { return &network->training.flow; }
static inline const struct node *network_node(const struct network *network, tensor_id id) {
    return flow_node(network_flow(network), id);
}
// Whether the forward pass computes it from data, for some use.
bool network_computes(const struct network *network, tensor_id id);

// A number that is fed beside arrays is a rate or a flag, and no data.
static inline bool is_setting(enum dtype dtype, const struct shape *shape) {
    return dtype_is_numeric(dtype) && !shape->rank;
}

// Whether a tensor only moves or converts the elements of its first source of data.
bool network_rearranges(const struct network *network, tensor_id id);
// The first of its sources that has one of the marks, or NO_TENSOR.
tensor_id network_source(const struct network *network, tensor_id id, uint32_t marks);
// What it is, before any copies, moves and casts.
tensor_id network_unmoved(const struct network *network, tensor_id id);
// How many nodes of the forward pass use it.
size_t network_use_count(const struct network *network, tensor_id id);

// The layer that gives a tensor by way of nothing but biases, sums, normalisation and moves; or NO_TENSOR.
tensor_id network_layer_before(const struct network *network, tensor_id id);
// The activation that a layer's result goes through before it meets another layer, or NULL.
const struct node *network_activation_after(const struct network *network, tensor_id layer);
// The variable or constant that holds a layer's weights; failing that, the layer's own node.
const struct node *network_weights_of(const struct network *network, tensor_id layer);
// Where a weight first meets the data; NO_TENSOR if it does not nearby.
tensor_id network_meeting(const struct network *network, tensor_id weight);
// The loop whose body a node is in, if that is a node; else NULL.
const struct node *network_loop_around(const struct network *network, const struct node *node);
