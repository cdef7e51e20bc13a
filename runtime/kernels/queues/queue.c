#include "runtime/kernels/queues/queue.h"

static struct queue_item *ring_at(const struct tensor_ring *ring, size_t index) {
    return &ring->items[(ring->head + index) & (ring->capacity - 1)];
}

static gdbg_status *ring_reserve(struct tensor_ring *ring, size_t extra) {
    if (ring->capacity - ring->count >= extra) return NULL;
    struct tensor_ring grown = {.count = ring->count, .capacity = 8};
    while (grown.capacity < ring->count + extra) grown.capacity *= 2;
    TRY(NEW(grown.items, grown.capacity));
    for (size_t i = 0; i < ring->count; i++) grown.items[i] = *ring_at(ring, i);
    free(ring->items);
    *ring = grown;
    return NULL;
}

static void ring_push(struct tensor_ring *ring, struct queue_item item) { *ring_at(ring, ring->count++) = item; }

static struct queue_item ring_pop(struct tensor_ring *ring) {
    struct queue_item first = *ring_at(ring, 0);
    ring->head++;
    ring->count--;
    return first;
}

static gdbg_status *ring_append_all(struct tensor_ring *to, const struct tensor_ring *from) {
    TRY(ring_reserve(to, from->count));
    for (size_t i = 0; i < from->count; i++) {
        ring_push(to, *ring_at(from, i));
        tensor_retain(ring_at(from, i)->tensor);
    }
    return NULL;
}

static void ring_free(struct tensor_ring *ring) {
    while (ring->count) tensor_release(ring_pop(ring).tensor);
    free(ring->items);
}

static gdbg_status *queue_copy(struct object *to, const struct object *from) {
    struct queue *copy = (struct queue *)to;
    const struct queue *queue = (const struct queue *)from;
    copy->spec = queue->spec;
    copy->closed = queue->closed;
    copy->cancelled = queue->cancelled;
    copy->entered = queue->entered;
    copy->random = queue->random;
    TRY(ring_append_all(&copy->drawn, &queue->drawn));
    return ring_append_all(&copy->pool, &queue->pool);
}

static void queue_destroy(struct object *object) {
    struct queue *queue = (struct queue *)object;
    ring_free(&queue->drawn);
    ring_free(&queue->pool);
}

static void queue_describe(const struct object *object, struct text *out) {
    const struct queue *queue = (const struct queue *)object;
    size_t size = queue_size(queue), capacity = queue->spec.capacity;
    if (capacity == QUEUE_UNBOUNDED)
        text_printf(out, "%zu element%s", size, size == 1 ? "" : "s");
    else
        text_printf(out, "%zu of %zu elements", size, capacity);
    if (queue->closed) text_add(out, ", closed");
}

static size_t ring_weigh(const struct tensor_ring *ring) {
    size_t bytes = ring->capacity * sizeof *ring->items;
    for (size_t i = 0; i < ring->count; i++) {
        const gdbg_tensor *tensor = ring_at(ring, i)->tensor;
        bytes += sizeof *tensor + tensor_size(tensor);
        for (size_t at = 0; tensor->dtype == DT_STRING && at < tensor->count; at++)
            bytes += ((const struct bytes *)tensor->data)[at].size;
    }
    return bytes;
}

static size_t queue_weigh(const struct object *object) {
    const struct queue *queue = (const struct queue *)object;
    return ring_weigh(&queue->drawn) + ring_weigh(&queue->pool);
}

const struct object_type queue_type = {"queue",       sizeof(struct queue), queue_copy,
                                       queue_destroy, queue_describe,       queue_weigh};

const struct queue *queue_peek(const struct store *store, resource_id id) {
    const struct object *object = store_peek(store, id);
    return object && object->type == &queue_type ? (const struct queue *)object : NULL;
}

const char *queue_kind_name(enum queue_kind kind) {
    static const char *const names[] = {
        [QUEUE_FIFO] = "FIFO queue", [QUEUE_PADDING] = "padding queue", [QUEUE_SHUFFLE] = "shuffle queue"};
    return names[kind];
}

static size_t drawn_size(const struct queue *queue) { return queue->drawn.count / queue->spec.component_count; }
static size_t pool_size(const struct queue *queue) { return queue->pool.count / queue->spec.component_count; }

size_t queue_size(const struct queue *queue) { return drawn_size(queue) + pool_size(queue); }

gdbg_tensor *queue_component(const struct queue *queue, size_t element, size_t component) {
    size_t index = element * queue->spec.component_count + component;
    return index < queue->drawn.count ? ring_at(&queue->drawn, index)->tensor
                                      : ring_at(&queue->pool, index - queue->drawn.count)->tensor;
}

static bool ring_has_any_of(const struct tensor_ring *ring, uint64_t count) {
    for (size_t i = 0; i < ring->count; i++) {
        if (ring_at(ring, i)->serial < count) return true;
    }
    return false;
}

bool queue_has_passed_on(const struct queue *queue, uint64_t count) {
    return queue->entered >= count && !ring_has_any_of(&queue->drawn, count) && !ring_has_any_of(&queue->pool, count);
}

size_t queue_room(const struct queue *queue) { return queue->spec.capacity - pool_size(queue); }

size_t queue_available(const struct queue *queue) {
    size_t kept = queue->closed ? 0 : MIN(queue->spec.min_after_dequeue, pool_size(queue));
    return queue_size(queue) - kept;
}

gdbg_status *queue_push(struct queue *queue, gdbg_tensor *const *components) {
    TRY(ring_reserve(&queue->pool, queue->spec.component_count));
    for (size_t i = 0; i < queue->spec.component_count; i++)
        ring_push(&queue->pool, (struct queue_item){tensor_retain(components[i]), queue->entered});
    queue->entered++;
    return NULL;
}

// The last element fills the hole, as in TensorFlow, so that the same seeds give the same order.
static void draw_at_random(struct queue *queue) {
    struct tensor_ring *pool = &queue->pool;
    size_t width = queue->spec.component_count, hole = philox_read(&queue->random) % pool_size(queue) * width;
    for (size_t i = 0; i < width; i++) {
        ring_push(&queue->drawn, *ring_at(pool, hole + i));
        *ring_at(pool, hole + i) = *ring_at(pool, pool->count - width + i);
    }
    pool->count -= width;
}

gdbg_status *queue_draw(struct queue *queue, size_t count) {
    if (count <= drawn_size(queue)) return NULL;
    size_t wanted = count * queue->spec.component_count;
    TRY(ring_reserve(&queue->drawn, wanted - queue->drawn.count));
    while (queue->drawn.count < wanted) {
        if (queue->spec.kind == QUEUE_SHUFFLE)
            draw_at_random(queue);
        else
            ring_push(&queue->drawn, ring_pop(&queue->pool));
    }
    return NULL;
}

void queue_drop(struct queue *queue, size_t count) {
    for (size_t i = 0; i < count * queue->spec.component_count; i++) tensor_release(ring_pop(&queue->drawn).tensor);
}
