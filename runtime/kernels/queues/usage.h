// What a graph does with its queues, known without running it.
#pragma once

#include "runtime/kernels/kernel.h"

enum queue_role {
    QUEUE_FILLS = 1,  // adds elements, and waits for room
    QUEUE_DRAINS = 2, // takes elements, and waits for them
    QUEUE_CLOSES = 4,
};

bool node_is_queue(const struct node *node);

// The slot of such a node, by its `container` and `shared_name`.
MUST_USE gdbg_status *queue_slot(const struct kernel_env *env, const struct node *node, resource_id *out);

// 0 for an op that changes no queue.
unsigned queue_role_of(const struct node *node);

// The queue that a node with a role works on; NULL if its handle is chosen while running, or passed into a function.
const struct node *queue_used_by(const struct node *node);
