// Ops that make a queue, close it, or ask about it.
#include "runtime/kernels/queues/access.h"
#include "runtime/kernels/queues/usage.h"
#include "runtime/kernels/versions.h"

struct queue_params {
    struct queue_spec spec;
    resource_id id;
};

static gdbg_status *check_shapes(enum queue_kind kind, const struct attr *shapes, int component_count) {
    if (shapes->count != component_count && (shapes->count || kind == QUEUE_PADDING))
        return INVALID("it has %d component types but %d shapes", component_count, shapes->count);
    for (int i = 0; i < shapes->count; i++) {
        const struct shape *shape = &shapes->shapes[i];
        if (kind == QUEUE_PADDING ? shape->rank != SHAPE_UNKNOWN : shape_is_known(shape)) continue;
        return INVALID("component %d has shape %s, but a %s needs %s", i, SHAPE_TEXT(shape), queue_kind_name(kind),
                       kind == QUEUE_PADDING ? "its rank" : "all of its dimensions");
    }
    return NULL;
}

static gdbg_status *make_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    const struct attr *dtypes = attr_list(node, "component_types", ATTR_TYPE);
    const struct attr *shapes = attr_list(node, "shapes", ATTR_SHAPE);
    int64_t capacity = attr_int(node, "capacity"), kept = attr_int(node, "min_after_dequeue");
    enum queue_kind kind = (enum queue_kind)setup->def->variant;
    TRY(check_shapes(kind, shapes, dtypes->count));
    if (kind == QUEUE_SHUFFLE && (kept < 0 || (capacity >= 0 && kept >= capacity))) {
        return INVALID("min_after_dequeue is %lld, but must be at least 0 and under the capacity (%lld)",
                       (long long)kept, (long long)capacity);
    }
    struct queue_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->spec = (struct queue_spec){
        .node = node,
        .kind = kind,
        .capacity = capacity < 0 || capacity >= INT32_MAX ? QUEUE_UNBOUNDED : (size_t)capacity,
        .min_after_dequeue = kind == QUEUE_SHUFFLE ? (size_t)kept : 0,
        .component_count = (size_t)dtypes->count,
        .dtypes = dtypes->ints,
        .shapes = shapes->count ? shapes->shapes : NULL,
    };
    return queue_slot(setup->env, node, &params->id);
}

// What two nodes with one shared_name disagree on, or NULL.
static const char *disagreement(const struct queue_spec *a, const struct queue_spec *b) {
    if (a->node == b->node) return NULL;
    if (a->kind != b->kind) return "kind";
    if (a->capacity != b->capacity) return "capacity";
    if (a->min_after_dequeue != b->min_after_dequeue) return "min_after_dequeue";
    if (a->component_count != b->component_count) return "number of components";
    for (size_t i = 0; i < a->component_count; i++) {
        if (a->dtypes[i] != b->dtypes[i]) return "list of component types";
        if (!a->shapes != !b->shapes || (a->shapes && !shape_equal(&a->shapes[i], &b->shapes[i])))
            return "list of shapes";
    }
    int64_t seed = attr_int(b->node, "seed"), seed2 = attr_int(b->node, "seed2");
    bool same_seeds = seed == attr_int(a->node, "seed") && seed2 == attr_int(a->node, "seed2");
    return same_seeds || (seed == 0 && seed2 == 0) ? NULL : "seed";
}

static gdbg_status *make_compute(struct kernel_call *call) {
    const struct queue_params *params = call->params;
    TRY(kernel_output_handle(call, 0, params->id));
    const struct queue *known = queue_peek(call->env->store, params->id);
    if (known) {
        const char *what = disagreement(&known->spec, &params->spec);
        return what ? INVALID("it shares the queue '%s', which has another %s", known->spec.node->name, what) : NULL;
    }
    struct queue *queue = NULL;
    TRY(store_edit_or_new(call->env->store, params->id, &queue_type, &queue));
    queue->spec = params->spec;
    if (queue->spec.kind == QUEUE_SHUFFLE) queue->random.stream = philox_for_node(call->node, call->env->seed);
    return NULL;
}

static gdbg_status *fake_queue_compute(struct kernel_call *call) {
    struct resource slot;
    TRY(kernel_resource(call, 0, &slot));
    return kernel_output_handle(call, 0, slot.id);
}

struct close_params {
    bool cancel_pending_enqueues;
};

static gdbg_status *close_prepare(struct kernel_setup *setup) {
    struct close_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->cancel_pending_enqueues = attr_bool(setup->node, "cancel_pending_enqueues");
    return NULL;
}

static gdbg_status *close_compute(struct kernel_call *call) {
    const struct close_params *params = call->params;
    struct queue_access access;
    TRY(queue_access(call, 0, &access));
    bool cancel = params->cancel_pending_enqueues;
    if (access.queue->closed && !cancel)
        return status_new(GDBG_CANCELLED, "the queue '%s' is closed already", access.name);
    if (access.queue->cancelled) return NULL;
    struct queue *queue = NULL;
    TRY(queue_access_edit(&access, &queue));
    queue->closed = true;
    queue->cancelled = cancel;
    return NULL;
}

enum { ASKS_SIZE, ASKS_CLOSED };

static gdbg_status *ask_compute(struct kernel_call *call) {
    struct queue_access access;
    TRY(queue_access(call, 0, &access));
    int64_t answer = call->def->variant == ASKS_SIZE ? (int64_t)queue_size(access.queue) : access.queue->closed;
    return kernel_output_ints(call, 0, SCALAR_SHAPE, &answer);
}

const struct kernel_def queue_handle_kernels[] = {
    BOTH_VERSIONS("FIFOQueue", make_compute, make_prepare, .variant = QUEUE_FIFO),
    BOTH_VERSIONS("PaddingFIFOQueue", make_compute, make_prepare, .variant = QUEUE_PADDING),
    BOTH_VERSIONS("RandomShuffleQueue", make_compute, make_prepare, .variant = QUEUE_SHUFFLE),
    {"FakeQueue", DT_ANY, fake_queue_compute},
    BOTH_VERSIONS("QueueClose", close_compute, close_prepare),
    BOTH_VERSIONS("QueueSize", ask_compute, .variant = ASKS_SIZE),
    BOTH_VERSIONS("QueueIsClosed", ask_compute, .variant = ASKS_CLOSED),
    {0},
};
