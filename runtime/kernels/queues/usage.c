#include "runtime/kernels/queues/usage.h"

// Whether the node is the op `stem`, with reference handles or with resources.
static bool is_either_version(const struct node *node, const char *stem) {
    size_t length = strlen(stem);
    const char *op = node->op->name;
    return strncmp(op, stem, length) == 0 && (op[length] == '\0' || strcmp(op + length, "V2") == 0);
}

bool node_is_queue(const struct node *node) {
    return is_either_version(node, "FIFOQueue") || is_either_version(node, "PaddingFIFOQueue") ||
           is_either_version(node, "RandomShuffleQueue");
}

gdbg_status *queue_slot(const struct kernel_env *env, const struct node *node, resource_id *out) {
    return kernel_own_slot(&(struct kernel_setup){.node = node, .env = env}, "queue", out);
}

static const struct use {
    const char *stem;
    enum queue_role role;
    int input; // the queue's handle
} uses[] = {
    {"QueueEnqueue", QUEUE_FILLS, 0},      {"QueueEnqueueMany", QUEUE_FILLS, 0},  {"QueueDequeue", QUEUE_DRAINS, 0},
    {"QueueDequeueMany", QUEUE_DRAINS, 0}, {"QueueDequeueUpTo", QUEUE_DRAINS, 0}, {"ReaderRead", QUEUE_DRAINS, 1},
    {"ReaderReadUpTo", QUEUE_DRAINS, 1},   {"QueueClose", QUEUE_CLOSES, 0},
};

static const struct use *use_of(const struct node *node) {
    for (size_t i = 0; i < ARRAY_SIZE(uses); i++) {
        if (is_either_version(node, uses[i].stem) && uses[i].input < node->input_count) return &uses[i];
    }
    return NULL;
}

unsigned queue_role_of(const struct node *node) {
    const struct use *use = use_of(node);
    return use ? use->role : 0;
}

static bool forwards_first_input(const struct node *node) {
    static const char *const ops[] = {"Identity", "RefIdentity", "Enter",    "RefEnter",
                                      "Switch",   "RefSwitch",   "FakeQueue"};
    for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
        if (node_is(node, ops[i])) return node->input_count > 0;
    }
    return false;
}

const struct node *queue_used_by(const struct node *node) {
    const struct node *source = node->inputs[use_of(node)->input].node;
    // The count ends a cycle, which only a malformed graph has.
    for (size_t i = 0; i < node->graph->nodes.count && forwards_first_input(source); i++) {
        source = source->inputs[0].node;
    }
    return node_is_queue(source) ? source : NULL;
}
