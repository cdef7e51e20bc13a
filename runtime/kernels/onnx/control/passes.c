#include "runtime/kernels/onnx/control/passes.h"

#include "runtime/graph/names.h"
#include "runtime/kernels/calls.h"
#include "runtime/kernels/onnx/control/pieces.h"

#include <inttypes.h>

static gdbg_status *make_room(struct passes *passes, size_t outputs, size_t arguments) {
    TRY(NEW(passes->parts, outputs));
    passes->part_count = outputs;
    TRY(NEW(passes->arguments, arguments));
    return tensor_vector_resize(&passes->made, arguments);
}

// The arguments are set afresh for each pass.
static gdbg_status *passes_copy(struct object *to, const struct object *from) {
    struct passes *copy = (struct passes *)to;
    const struct passes *passes = (const struct passes *)from;
    copy->done = passes->done;
    copy->row = passes->row;
    TRY(make_room(copy, passes->part_count, passes->made.count));
    for (size_t i = 0; i < passes->part_count; i++)
        TRY(tensor_vector_extend(&copy->parts[i], passes->parts[i].items, passes->parts[i].count));
    return NULL;
}

static void passes_destroy(struct object *object) {
    struct passes *passes = (struct passes *)object;
    for (size_t i = 0; i < passes->part_count; i++) tensor_vector_free(&passes->parts[i]);
    tensor_vector_free(&passes->made);
    free(passes->parts);
    free(passes->arguments);
}

static size_t passes_weigh_news(const struct object *object, const struct object *earlier) {
    const struct passes *passes = (const struct passes *)object, *before = (const struct passes *)earlier;
    size_t bytes = 0;
    for (size_t i = 0; i < passes->part_count; i++)
        bytes += tensor_vector_weight(&passes->parts[i], before && i < before->part_count ? &before->parts[i] : NULL);
    return bytes;
}

static const struct object_type passes_type = {"loop", sizeof(struct passes), passes_copy, passes_destroy,
                                               .weigh_news = passes_weigh_news};

gdbg_status *passes_read_layout(const struct node *node, struct body_layout *out) {
    *out = body_layout_of(node);
    int arguments = out->first_argument + node->input_count - out->first_input;
    bool fits = out->body && out->body->args.count == (size_t)arguments && out->gathered >= 0;
    return fits ? NULL : INVALID("its body does not fit its inputs and attributes");
}

gdbg_status *passes_prepare(struct kernel_setup *setup) {
    struct body_layout *layout = NULL;
    TRY(KERNEL_PARAMS(setup, layout));
    return passes_read_layout(setup->node, layout);
}

static gdbg_status *gather(const struct kernel_call *call, struct passes *passes, int position) {
    const struct body_layout *layout = call->params;
    struct tensor_vector *parts = &passes->parts[position];
    gdbg_tensor *part = call->calls->reply->results[layout->first_result + position];
    bool is_stacked = node_subgraph_use(call->node) != USE_MAP;
    if (is_stacked && parts->count && !shape_equal(&part->shape, &parts->items[0]->shape)) {
        return INVALID("the passes' values of '%s%s' cannot be stacked: it has shape %s in iteration %" PRId64
                       ", but had %s at first",
                       EDGE_ARGS(layout->body->results.items[layout->first_result + position]),
                       SHAPE_TEXT(&part->shape), passes->done, SHAPE_TEXT(&parts->items[0]->shape));
    }
    return tensor_vector_extend(parts, &part, 1);
}

gdbg_status *passes_resume(struct kernel_call *call, struct passes **out) {
    const struct body_layout *layout = call->params;
    const struct call_reply *reply = call->calls->reply;
    struct object **progress = call->calls->progress;
    if (reply) {
        TRY(object_unshare(progress));
    } else {
        object_release(*progress);
        TRY(ALLOCATED(*progress = object_new(&passes_type)));
        TRY(make_room((struct passes *)*progress, (size_t)layout->carried + (size_t)layout->gathered,
                      layout->body->args.count));
    }
    struct passes *passes = *out = (struct passes *)*progress;
    gdbg_tensor *const *carried = reply ? reply->results + layout->first_result : call->in + layout->first_input;
    for (int i = 0; i < layout->carried; i++) passes->arguments[layout->first_argument + i] = carried[i];
    for (int position = layout->carried; reply && position < layout->carried + layout->gathered; position++) {
        if (onnx_wants(call, position)) TRY(gather(call, passes, position));
    }
    passes->done += reply != NULL;
    return NULL;
}

gdbg_status *passes_request(struct kernel_call *call, struct passes *passes) {
    const struct body_layout *layout = call->params;
    size_t count = passes->made.count;
    for (size_t back = (size_t)node_capture_count(call->node); back > 0; back--)
        passes->arguments[count - back] = call->in[(size_t)call->in_count - back];
    return kernel_request_call(call, (struct call_request){layout->body, passes->arguments, count, passes->done});
}

struct shape passes_declared_shape(const struct body_layout *layout, int gathered) {
    struct edge result = layout->body->results.items[layout->first_result + layout->carried + gathered];
    const struct declared_value *declared = model_declaration(layout->body->model, result);
    struct shape shape = {0};
    for (; declared && shape.rank < declared->shape.rank; shape.rank++)
        shape.dims[shape.rank] = MAX(declared->shape.dims[shape.rank], 0);
    return shape;
}

static gdbg_status *output_empty_stack(struct kernel_call *call, int slot, const struct shape *part, int64_t wanted) {
    int axis = 0;
    struct shape shape = {0};
    if (part->rank) TRY(shape_axis(wanted, part->rank + 1, &axis)); // its rank may just be unknown
    TRY(shape_append_span(&shape, part, 0, axis));
    TRY(shape_append(&shape, 0));
    TRY(shape_append_span(&shape, part, axis, part->rank));
    return kernel_output(call, slot, &shape);
}

gdbg_status *passes_output_stacks(struct kernel_call *call, const struct passes *passes) {
    const struct body_layout *layout = call->params;
    for (int i = 0; i < layout->gathered; i++) {
        int slot = onnx_output_slot(call, layout->carried + i);
        if (slot < 0) continue;
        const struct tensor_vector *parts = &passes->parts[layout->carried + i];
        struct pass_axis way = gathered_axis(call->node, i);
        struct joining joining = {parts->items, parts->count, way.axis, true, way.is_reversed};
        struct shape declared = parts->count ? (struct shape){0} : passes_declared_shape(layout, i);
        TRY(status_prefix(parts->count ? pieces_join(call, &joining, &call->out[slot])
                                       : output_empty_stack(call, slot, &declared, way.axis),
                          "its output '%s'", call->node->output_names[slot]));
    }
    return NULL;
}
