// Queues of tensors in the session's store. An element is one tensor for each component. Nothing here waits: the
// kernels ask what is possible now, and park their run otherwise.
#pragma once

#include "runtime/kernels/kernel.h"
#include "runtime/kernels/random/philox.h"

enum queue_kind { QUEUE_FIFO, QUEUE_PADDING, QUEUE_SHUFFLE };

#define QUEUE_UNBOUNDED SIZE_MAX

// What a queue's node says about it.
struct queue_spec {
    const struct node *node;
    enum queue_kind kind;
    size_t capacity, min_after_dequeue;
    size_t component_count;
    const int64_t *dtypes;
    const struct shape *shapes; // NULL if elements may have any shape
};

struct tensor_ring {
    struct queue_item {
        gdbg_tensor *tensor;
        uint64_t serial; // how many elements had entered before its own
    } * items;
    size_t head, count, capacity; // the capacity is 0 or a power of two
};

struct queue {
    struct object object;
    struct queue_spec spec;
    bool closed;
    bool cancelled;   // by a close that also fails the enqueues that were waiting
    uint64_t entered; // elements, ever

    // Private to this folder. Elements on their way out move from `pool` to `drawn`, where they take up none of the
    // capacity. That is how a batch larger than the capacity is gathered, and why a dequeue that is given up loses
    // nothing.
    struct tensor_ring drawn, pool;
    struct philox_reader random;
};
extern const struct object_type queue_type;

// Reading.

// NULL if the slot holds no queue, as before the queue's node has first run.
const struct queue *queue_peek(const struct store *store, resource_id id);

const char *queue_kind_name(enum queue_kind kind); // "FIFO queue"
size_t queue_size(const struct queue *queue);
// Borrowed. Elements are in the order in which they will leave, unless the queue shuffles.
gdbg_tensor *queue_component(const struct queue *queue, size_t element, size_t component);

// Whether the first `count` elements that entered have all left.
bool queue_has_passed_on(const struct queue *queue, uint64_t count);

// How many more elements fit.
size_t queue_room(const struct queue *queue);
// How many may leave now.
size_t queue_available(const struct queue *queue);

// Changing.

// Appends one element, and takes a reference to each of its components.
MUST_USE gdbg_status *queue_push(struct queue *queue, gdbg_tensor *const *components);
// Settles which are the next `count` elements to leave, and makes them the first. So many must be available.
MUST_USE gdbg_status *queue_draw(struct queue *queue, size_t count);
// Removes the first `count` elements, which must have been drawn.
void queue_drop(struct queue *queue, size_t count);
