#include "runtime/kernels/queues/access.h"
#include "runtime/kernels/versions.h"

enum { ENQUEUE_ONE, ENQUEUE_MANY };

// In call->locals while an enqueue waits for room.
struct pending_enqueue {
    struct object object;
    size_t done;
};
static const struct object_type pending_enqueue_type = {"waiting enqueue", sizeof(struct pending_enqueue)};

static gdbg_status *pending_slot(const struct kernel_call *call, resource_id queue, resource_id *out) {
    const int64_t key[] = {'E', call->node->id, queue};
    return store_slot(call->locals, (struct bytes){(const char *)key, sizeof key}, call->node, out);
}

static struct shape row_shape(const struct shape *batch) {
    struct shape row = {batch->rank - 1};
    memory_copy(row.dims, batch->dims + 1, (size_t)row.rank * sizeof *row.dims);
    return row;
}

// Gives the number of elements.
static gdbg_status *check_components(const struct kernel_call *call, const struct queue_access *access, size_t *count) {
    TRY(queue_expect_ports(access, call->node->input_ports + 1, call->in_count - 1));
    const struct shape *shapes = access->queue->spec.shapes, *first = &call->in[1]->shape;
    bool many = call->def->variant == ENQUEUE_MANY;
    for (int i = 0; i < call->in_count - 1; i++) {
        const struct shape *given = &call->in[i + 1]->shape;
        if (many && given->rank == 0) return INVALID("component %d is a scalar, but must be a batch of elements", i);
        if (many && given->dims[0] != first->dims[0]) {
            return INVALID("components 0 and %d have shapes %s and %s, but must have the same first dimension", i,
                           SHAPE_TEXT(first), SHAPE_TEXT(given));
        }
        struct shape element = many ? row_shape(given) : *given;
        if (shapes && !shape_compatible(&shapes[i], &element)) {
            return INVALID("component %d of the queue '%s' has shape %s, but was given %s of %s", i, access->name,
                           SHAPE_TEXT(&shapes[i]), many ? "elements" : "an element", SHAPE_TEXT(&element));
        }
    }
    *count = many ? (size_t)first->dims[0] : 1;
    return NULL;
}

// Rows are views, so a batch is never copied on its way in.
static gdbg_status *push_row(const struct kernel_call *call, struct queue *queue, size_t row, gdbg_tensor **views) {
    gdbg_status *status = NULL;
    for (int i = 0; i < call->in_count - 1 && !status; i++) {
        gdbg_tensor *batch = call->in[i + 1];
        struct shape shape = row_shape(&batch->shape);
        size_t row_size = tensor_size(batch) / (size_t)batch->shape.dims[0];
        status = tensor_view(batch, batch->dtype, &shape, row * row_size, &views[i]);
    }
    if (!status) status = queue_push(queue, views);
    for (int i = 0; i < call->in_count - 1; i++) tensor_release(STEAL(views[i]));
    return status;
}

// Adds as many as fit of the elements from `*done` on.
static gdbg_status *push_what_fits(struct kernel_call *call, struct queue_access *access, size_t count, size_t *done) {
    if (queue_room(access->queue) == 0) return NULL;
    gdbg_tensor **views = NULL;
    TRY(SCRATCH_ZEROED(call, views, call->in_count - 1));
    struct queue *queue = NULL;
    TRY(queue_access_edit(access, &queue));
    for (; *done < count && queue_room(queue) > 0; ++*done) {
        TRY(call->def->variant == ENQUEUE_MANY ? push_row(call, queue, *done, views) : queue_push(queue, call->in + 1));
    }
    return NULL;
}

static gdbg_status *enqueue_compute(struct kernel_call *call) {
    struct queue_access access;
    TRY(queue_access(call, 0, &access));
    size_t count = 0;
    TRY(check_components(call, &access, &count));
    if (count == 0) return NULL;
    resource_id id = 0;
    TRY(pending_slot(call, access.slot.id, &id));
    // A plain close lets an enqueue that was already waiting finish.
    if (store_peek(call->locals, id) ? access.queue->cancelled : access.queue->closed) {
        gdbg_status *status = status_new(GDBG_CANCELLED, "the queue '%s' is closed", access.name);
        return status_detail(status, STATUS_QUEUE, access.name);
    }
    struct pending_enqueue *pending = NULL;
    TRY(store_edit_or_new(call->locals, id, &pending_enqueue_type, &pending));
    TRY(push_what_fits(call, &access, count, &pending->done));
    if (pending->done < count) return kernel_block(call, access.slot.id);
    store_put(call->locals, id, NULL);
    return NULL;
}

const struct kernel_def enqueue_kernels[] = {
    BOTH_VERSIONS("QueueEnqueue", enqueue_compute, queue_refuse_timeout, .variant = ENQUEUE_ONE),
    BOTH_VERSIONS("QueueEnqueueMany", enqueue_compute, queue_refuse_timeout, .variant = ENQUEUE_MANY),
    {0},
};
