#include "runtime/kernels/queues/access.h"
#include "runtime/kernels/versions.h"
#include "runtime/tensor/strided.h"

enum { DEQUEUE_MANY, DEQUEUE_UP_TO };

static gdbg_status *dequeue_one_compute(struct kernel_call *call) {
    struct queue_access access;
    TRY(queue_access(call, 0, &access));
    TRY(queue_expect_ports(&access, call->out_ports, call->out_count));
    if (queue_available(access.queue) == 0) return queue_wait_for_elements(call, &access, 1);
    struct queue *queue = NULL;
    TRY(queue_access_edit(&access, &queue));
    TRY(queue_draw(queue, 1));
    for (int i = 0; i < call->out_count; i++) kernel_forward(call, i, queue_component(queue, 0, (size_t)i));
    queue_drop(queue, 1);
    return NULL;
}

// A dimension that the queue leaves open is as large as it is in any of the elements.
static struct shape padded_shape(const struct queue *queue, size_t component, size_t count) {
    struct shape shape = queue->spec.shapes[component];
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.dims[axis] != SHAPE_UNKNOWN) continue;
        shape.dims[axis] = 0;
        for (size_t i = 0; i < count; i++) {
            shape.dims[axis] = MAX(shape.dims[axis], queue_component(queue, i, component)->shape.dims[axis]);
        }
    }
    return shape;
}

static void copy_padded(void *row, const struct shape *row_shape, const gdbg_tensor *element) {
    int64_t to_steps[MAX_RANK], from_steps[MAX_RANK];
    strided_dense_steps(row_shape, to_steps);
    strided_dense_steps(&element->shape, from_steps);
    struct strided_box box = {.rank = row_shape->rank};
    for (int axis = 0; axis < box.rank; axis++) {
        box.axes[axis] = (struct strided_axis){element->shape.dims[axis], to_steps[axis], from_steps[axis]};
    }
    strided_copy(NULL, row, element->data, dtype_size(element->dtype), &box);
}

// Stacks one component of the first `count` elements. It is sealed here, since the elements are about to go.
static gdbg_status *output_batch(struct kernel_call *call, int slot, const struct queue *queue, size_t count) {
    struct shape row = padded_shape(queue, (size_t)slot, count), shape = {1, {(int64_t)count}};
    TRY(shape_append_span(&shape, &row, 0, row.rank));
    bool pads = !shape_is_known(&queue->spec.shapes[slot]);
    TRY(pads ? kernel_output_zeros(call, slot, &shape) : kernel_output(call, slot, &shape));
    gdbg_tensor *batch = call->out[slot];
    size_t row_size = shape_span(&row, 0, row.rank) * dtype_size(batch->dtype);
    for (size_t i = 0; i < count; i++) {
        const gdbg_tensor *element = queue_component(queue, i, (size_t)slot);
        char *to = (char *)batch->data + i * row_size;
        if (tensor_size(element) == row_size)
            memory_copy(to, element->data, row_size);
        else if (element->count > 0)
            copy_padded(to, &row, element);
    }
    return tensor_seal(batch);
}

static gdbg_status *dequeue_many_compute(struct kernel_call *call) {
    struct queue_access access;
    TRY(queue_access(call, 0, &access));
    TRY(queue_expect_ports(&access, call->out_ports, call->out_count));
    int64_t wanted = 0;
    TRY(kernel_int(call, 1, &wanted));
    if (wanted < 0) return INVALID("n is %lld, but must not be negative", (long long)wanted);
    if (!access.queue->spec.shapes)
        return INVALID("the queue '%s' declares no shapes, so its elements cannot be batched", access.name);
    size_t count = (size_t)wanted, available = queue_available(access.queue);
    if (call->def->variant == DEQUEUE_UP_TO && access.queue->closed && available > 0) count = MIN(count, available);
    if (available < count) return queue_wait_for_elements(call, &access, count);
    struct queue *queue = NULL;
    if (count > 0) {
        TRY(queue_access_edit(&access, &queue));
        TRY(queue_draw(queue, count));
    }
    for (int i = 0; i < call->out_count; i++) TRY(output_batch(call, i, access.queue, count));
    if (queue) queue_drop(queue, count);
    return NULL;
}

const struct kernel_def dequeue_kernels[] = {
    BOTH_VERSIONS("QueueDequeue", dequeue_one_compute, queue_refuse_timeout),
    BOTH_VERSIONS("QueueDequeueMany", dequeue_many_compute, queue_refuse_timeout, .variant = DEQUEUE_MANY),
    BOTH_VERSIONS("QueueDequeueUpTo", dequeue_many_compute, queue_refuse_timeout, .variant = DEQUEUE_UP_TO),
    {0},
};
