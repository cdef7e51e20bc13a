// How kernels reach the queue behind a handle.
#pragma once

#include "runtime/kernels/queues/queue.h"

struct queue_access {
    struct resource slot;
    const struct queue *queue;
    const char *name;
};

MUST_USE gdbg_status *queue_access(const struct kernel_call *call, int input, struct queue_access *out);

// The queue, to be changed. access->queue stays the same object as `*out`.
MUST_USE gdbg_status *queue_access_edit(struct queue_access *access, struct queue **out);

// The components that an op gives or takes must be the queue's.
MUST_USE gdbg_status *queue_expect_ports(const struct queue_access *access, const struct port *ports, int count);

// For ops with a `timeout_ms`, which TensorFlow declares but has never supported.
MUST_USE gdbg_status *queue_refuse_timeout(struct kernel_setup *setup);

// For a dequeue of `wanted` elements that are not all there: parks it, or fails it if the queue is closed.
MUST_USE gdbg_status *queue_wait_for_elements(struct kernel_call *call, struct queue_access *access, size_t wanted);
