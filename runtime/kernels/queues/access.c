#include "runtime/kernels/queues/access.h"

gdbg_status *queue_access(const struct kernel_call *call, int input, struct queue_access *out) {
    TRY(kernel_resource(call, input, &out->slot));
    TRY(store_read(out->slot.store, out->slot.id, &queue_type, &out->queue));
    out->name = out->queue->spec.node->name;
    return NULL;
}

gdbg_status *queue_access_edit(struct queue_access *access, struct queue **out) {
    TRY(store_edit(access->slot.store, access->slot.id, &queue_type, out));
    access->queue = *out;
    return NULL;
}

gdbg_status *queue_expect_ports(const struct queue_access *access, const struct port *ports, int count) {
    const struct queue_spec *spec = &access->queue->spec;
    if ((size_t)count != spec->component_count) {
        return INVALID("elements of the queue '%s' have %zu components, not %d", access->name, spec->component_count,
                       count);
    }
    for (int i = 0; i < count; i++) {
        if (ports[i].dtype == (enum dtype)spec->dtypes[i]) continue;
        return INVALID("component %d of the queue '%s' is %s, not %s", i, access->name,
                       dtype_name((enum dtype)spec->dtypes[i]), dtype_name(ports[i].dtype));
    }
    return NULL;
}

gdbg_status *queue_refuse_timeout(struct kernel_setup *setup) {
    int64_t timeout = attr_int(setup->node, "timeout_ms");
    return timeout == -1 ? NULL : INVALID("timeout_ms is %lld, but only -1 (none) is supported", (long long)timeout);
}

gdbg_status *queue_wait_for_elements(struct kernel_call *call, struct queue_access *access, size_t wanted) {
    const struct queue *queue = access->queue;
    if (queue->closed) {
        gdbg_status *status =
            status_new(GDBG_OUT_OF_RANGE, "the queue '%s' is closed and has too few elements (%zu wanted, %zu left)",
                       access->name, wanted, queue_size(queue));
        return status_detail(status, STATUS_QUEUE, access->name);
    }
    if (queue_room(queue) == 0 && queue->spec.capacity > 0) {
        struct queue *full = NULL;
        TRY(queue_access_edit(access, &full));
        TRY(queue_draw(full, queue_available(full)));
    }
    return kernel_block(call, access->slot.id);
}
