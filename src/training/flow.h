// How values flow between all the tensors of a model: through calls, branches and loops as well as within one graph.
// Nothing flows through a variable, a queue or a shape. A function that is called from several places counts once.
#pragma once

#include "runtime/graph/model.h"
#include "runtime/graph/node_traits.h"

// Tensors are numbered from 0. A node without outputs has one number too, at which its inputs arrive.
typedef uint32_t tensor_id;
typedef VEC(tensor_id) tensor_ids;
#define NO_TENSOR UINT32_MAX

struct flow_link {
    tensor_id from, to;
    enum flow_kind {
        LINK_COMPUTES, // the node of `to` computes it from `from`
        LINK_COPIES,
        LINK_CARRIES, // a copy for the next pass of a loop
    } kind;
};

struct flow_links {
    const struct flow_link *items;
    size_t count;
};

// A zeroed one is empty.
struct flow {
    const struct model *model;
    size_t count;                // of tensors
    struct edge *tensors;        // by id
    bool *is_active;             // by node id: it is included, and no part of a tf.data pipeline
    const struct node **callers; // by node id: a node that calls its function; NULL in the main graph
    tensor_ids order;            // the active tensors, each after its sources but for those that a loop carries round

    // Private.
    tensor_id *firsts; // by node id
    struct flow_link *by_target, *by_source;
    size_t *target_starts, *source_starts;
};

// `included` is by node id, and may be NULL for the main graph and all that it calls. The model must outlive the flow.
MUST_USE gdbg_status *flow_init(struct flow *flow, const struct model *model, const bool *included);
void flow_free(struct flow *flow);

static inline tensor_id flow_id(const struct flow *flow, struct edge tensor) {
    return flow->firsts[tensor.node->id] + (tensor_id)tensor.slot;
}
static inline tensor_id flow_output(const struct flow *flow, const struct node *node) { return flow->firsts[node->id]; }
static inline tensor_id flow_input(const struct flow *flow, const struct node *node, int input) {
    return flow_id(flow, node->inputs[input]);
}
static inline const struct node *flow_node(const struct flow *flow, tensor_id id) { return flow->tensors[id].node; }
static inline enum dtype flow_dtype(const struct flow *flow, tensor_id id) {
    return flow_node(flow, id)->output_count ? edge_dtype(flow->tensors[id]) : DT_INVALID;
}

// The links that end at a tensor, in the order of its node's inputs, and those that start there.
struct flow_links flow_sources(const struct flow *flow, tensor_id id);
struct flow_links flow_uses(const struct flow *flow, tensor_id id);

// Whether it is some other tensor, handed on.
bool flow_is_copy(const struct flow *flow, tensor_id id);
// What it is a copy of, as far back as there is just one answer.
tensor_id flow_original(const struct flow *flow, tensor_id id);

// Gives `mark` to all tensors that come after, or before, those that have it. It crosses the links that `passes`
// accepts, or with NULL all.
struct flow_spread {
    uint32_t *marks; // by id
    uint32_t mark;
    enum { DOWNSTREAM, UPSTREAM } direction;
    bool (*passes)(const void *context, const struct flow_link *link);
    const void *context;
};
MUST_USE gdbg_status *flow_spread(const struct flow *flow, struct flow_spread spread);

// Whether a node multiplies one operand by another, as a dense, convolutional or recurrent layer does.
bool node_is_product(const struct node *node);
