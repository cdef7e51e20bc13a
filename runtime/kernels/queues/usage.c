#include "runtime/kernels/queues/usage.h"

#include "runtime/graph/node_traits.h"

bool node_is_queue(const struct node *node) { return node_purpose(node) == PURPOSE_QUEUE; }

gdbg_status *queue_slot(const struct kernel_env *env, const struct node *node, resource_id *out) {
    return store_slot_of_node(env->store, node, "queue", out);
}

static int queue_input(const struct node *node) { return node_purpose(node) == PURPOSE_READ_RECORDS ? 1 : 0; }

unsigned queue_role_of(const struct node *node) {
    if (queue_input(node) >= node->input_count) return 0;
    switch (node_purpose(node)) {
    case PURPOSE_ENQUEUE: return QUEUE_FILLS;
    case PURPOSE_DEQUEUE:
    case PURPOSE_READ_RECORDS: return QUEUE_DRAINS;
    case PURPOSE_CLOSE_QUEUE: return QUEUE_CLOSES;
    default: return 0;
    }
}

static bool forwards_first_input(const struct node *node) {
    enum op_flow flow = node_flow(node);
    return node->input_count > 0 && (flow == FLOW_IDENTITY || flow == FLOW_ENTER || flow == FLOW_SWITCH ||
                                     node_purpose(node) == PURPOSE_QUEUE_HANDLE);
}

const struct node *queue_used_by(const struct node *node) {
    const struct node *source = node->inputs[queue_input(node)].node;
    // The count ends a cycle, which only a malformed graph has.
    for (size_t i = 0; i < node->graph->nodes.count && forwards_first_input(source); i++) {
        source = source->inputs[0].node;
    }
    return node_is_queue(source) ? source : NULL;
}
