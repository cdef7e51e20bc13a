#include "dumps/read/v2/graphs.h"

#include "dumps/read/common/reading.h"
#include "proto/debug_event.fields.h"

static gdbg_status *add_graph(struct graphs *self, struct recorded_graph **out) {
    TRY(ARENA_NEW(&self->arena, *out, 1));
    (*out)->id = self->list.count;
    return VEC_PUSH(&self->list, *out);
}

gdbg_status *graphs_init(struct graphs *self, struct dump *dump) {
    self->stacks.dump = dump;
    return add_graph(self, &(struct recorded_graph *){0});
}

void graphs_free(struct graphs *self) {
    for (size_t i = 0; i < self->list.count; i++) {
        struct recorded_graph *graph = self->list.items[i];
        free(graph->ops.items);
        free(graph->inner.items);
        strmap_free(&graph->by_name);
    }
    free(self->list.items);
    strmap_free(&self->by_id);
    strmap_free(&self->name_counts);
    stacks_free(&self->stacks);
    arena_free(&self->arena);
}

// The name as the model can have it: with no NUL, and nothing that would make it read as a tensor or a control input.
static gdbg_status *copy_name(struct graphs *self, struct bytes name, const char **out) {
    if (!name.size || name.data[0] == '^' || memchr(name.data, '\0', name.size) || memchr(name.data, ':', name.size))
        return INVALID("'%.*s' cannot be a name", BYTES_ARGS(name));
    const char *copy = arena_string(&self->arena, name);
    TRY(ALLOCATED(copy));
    *out = copy;
    return NULL;
}

// Graphs

gdbg_status *graphs_find(struct graphs *self, struct bytes id, struct recorded_graph **out) {
    *out = strmap_get(&self->by_id, id);
    if (*out) return NULL;
    TRY(add_graph(self, out));
    (*out)->name = "graph";
    return strmap_put(&self->by_id, id, *out);
}

static gdbg_status *read_graph(struct graphs *self, struct bytes message) {
    struct fields fields;
    TRY(fields_read(message, &fields));
    struct bytes id = fields.strings[DEBUGGED_GRAPH_GRAPH_ID], name = fields.strings[DEBUGGED_GRAPH_GRAPH_NAME],
                 outer = fields.strings[DEBUGGED_GRAPH_OUTER_CONTEXT_ID];
    if (strmap_get(&self->by_id, id)) return NULL;
    struct recorded_graph *graph = self->list.items[0];
    if (!name.size && !graph->ops.count) return strmap_put(&self->by_id, id, graph);
    struct recorded_graph *outer_graph = strmap_get(&self->by_id, outer);
    TRY(graphs_find(self, id, &graph));
    if (name.size) TRY(ALLOCATED(graph->name = arena_string(&self->arena, name)));
    graph->outer = outer_graph;
    // A gradient is traced within its function, but is called by that function's caller.
    if (outer_graph && bytes_start_with(name, bytes_of("__backward_"))) graph->outer = outer_graph->outer;
    return graph->outer ? VEC_PUSH(&graph->outer->inner, graph) : NULL;
}

// Ops

static gdbg_status *add_op(struct graphs *self, struct recorded_graph *graph, struct bytes name,
                           struct recorded_op **out) {
    struct recorded_op *op = NULL;
    TRY(ARENA_NEW(&self->arena, op, 1));
    *op = (struct recorded_op){.type = UNRECORDED_OP, .graph = graph};
    TRY(copy_name(self, name, &op->name));
    TRY(VEC_PUSH(&graph->ops, op));
    *out = op;
    return strmap_put(&graph->by_name, (struct bytes){op->name, name.size}, op);
}

gdbg_status *graphs_find_op(struct graphs *self, struct recorded_graph *graph, struct bytes name,
                            struct recorded_op **out) {
    *out = strmap_get(&graph->by_name, name);
    return *out ? NULL : add_op(self, graph, name, out);
}

gdbg_status *graphs_add_eager_op(struct graphs *self, struct bytes name, struct bytes type, struct recorded_op **out) {
    struct recorded_graph *main = self->list.items[0];
    size_t *count = strmap_get(&self->name_counts, name);
    if (!count) {
        TRY(ARENA_NEW(&self->arena, count, 1));
        TRY(strmap_put(&self->name_counts, name, count));
    }
    SCOPED(text) unique = {0};
    text_append(&unique, name.data, name.size);
    while (!unique.failed && strmap_get(&main->by_name, text_bytes(&unique))) {
        text_truncate(&unique, name.size);
        text_printf(&unique, "_%zu", ++*count);
    }
    TRY(text_status(&unique));
    TRY(add_op(self, main, text_bytes(&unique), out));
    return copy_name(self, type, &(*out)->type);
}

static gdbg_status *read_inputs(struct graphs *self, struct bytes message, struct recorded_op *op) {
    AUTO_FREE bytes_list inputs = {0};
    TRY(fields_list_strings(message, GRAPH_OP_CREATION_INPUT_NAMES, &inputs));
    TRY(ARENA_NEW(&self->arena, op->inputs, inputs.count));
    for (op->input_count = 0; op->input_count < inputs.count; op->input_count++) {
        struct bytes input = inputs.items[op->input_count];
        struct recorded_op *source = NULL;
        int slot = 0;
        TRY(graphs_find_op(self, op->graph, tensor_name_split(input, &slot), &source));
        if (slot >= MOST_DUMPED_SLOTS) return INVALID("no op has an output %d", slot);
        source->output_count = MAX(source->output_count, (size_t)MAX(slot, 0) + 1);
        TRY(ALLOCATED(op->inputs[op->input_count] = arena_string(&self->arena, input)));
    }
    return NULL;
}

// The two functions of an If or a While are traced just before the op is made.
static void tie_to_last_traced(struct recorded_op *op) {
    const struct recorded_graph *graph = op->graph;
    if (graph->inner.count < 2) return;
    struct recorded_graph *const *pair = graph->inner.items + graph->inner.count - 2;
    if (pair[0]->caller || pair[1]->caller) return;
    for (int i = 0; i < 2; i++) {
        op->callees[i] = pair[i];
        pair[i]->caller = op;
    }
}

static gdbg_status *read_op(struct graphs *self, struct bytes message) {
    struct fields fields;
    struct recorded_graph *graph = NULL;
    struct recorded_op *op = NULL;
    TRY(fields_read(message, &fields));
    TRY(graphs_find(self, fields.strings[GRAPH_OP_CREATION_GRAPH_ID], &graph));
    TRY(graphs_find_op(self, graph, fields.strings[GRAPH_OP_CREATION_OP_NAME], &op));
    TRY(copy_name(self, fields.strings[GRAPH_OP_CREATION_OP_TYPE], &op->type));
    TRY(ALLOCATED(op->device = arena_string(&self->arena, fields.strings[GRAPH_OP_CREATION_DEVICE_NAME])));
    op->output_count = MAX(op->output_count, MIN(fields.numbers[GRAPH_OP_CREATION_NUM_OUTPUTS], MOST_DUMPED_SLOTS));
    if (recorded_op_is_if(op) || recorded_op_is_while(op)) tie_to_last_traced(op);
    TRY(stacks_find(&self->stacks, fields.strings[GRAPH_OP_CREATION_CODE_LOCATION], &op->stack));
    return read_inputs(self, message, op);
}

gdbg_status *graphs_add_event(struct graphs *self, const struct debug_event *event) {
    if (event->kind == DEBUG_EVENT_DEBUGGED_GRAPH) return read_graph(self, event->message);
    return event->kind == DEBUG_EVENT_GRAPH_OP_CREATION ? read_op(self, event->message) : NULL;
}
