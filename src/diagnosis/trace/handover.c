#include "src/diagnosis/trace/handover.h"

#include "runtime/graph/bodies.h"

bool node_hands_over(const struct node *node) { return node_subgraph_use(node) != USE_NONE && node_callee(node, 0); }

static struct handover from_input(enum handover_kind kind, int input) {
    return (struct handover){kind, .first_input = input, .input_count = 1};
}

// A loop may put what it carries into an optional, or take it out.
static struct handover carried_into(const struct node *node, struct handover handover, enum dtype wanted) {
    enum dtype given = edge_dtype(handover.result.node ? handover.result : node->inputs[handover.first_input]);
    if (handover.kind == HANDOVER_COPY && given != wanted)
        handover.kind = wanted == DT_VARIANT ? HANDOVER_PUT : HANDOVER_TAKE;
    return handover;
}

// FlexAttention's inputs are the queries, the keys and the values.
static struct handover attention_up_to(const struct node *node, enum flex_stage to) {
    struct handover handover = {HANDOVER_ATTEND, .from = to - 1, .to = to};
    while (handover.from != FLEX_QUERIES && !flex_modifier(node, handover.from)) handover.from--;
    const struct graph *modifier = flex_modifier(node, handover.from);
    if (modifier) handover.result = modifier->results.items[0];
    handover.first_input = modifier ? 2 : 0;
    handover.input_count = (to == FLEX_OUTPUT ? 3 : 2) - handover.first_input;
    return handover;
}

static struct handover divided_argument(const struct node *node, const struct body_layout *layout, int index,
                                        int64_t iteration) {
    int input = layout->first_input + layout->carried + index;
    if (node_subgraph_use(node) == USE_MAP)
        return from_input(node->input_ports[input].containers ? HANDOVER_TAKE : HANDOVER_COPY, input);
    struct handover handover = from_input(layout->is_batched ? HANDOVER_MIX : HANDOVER_CUT, input);
    struct pass_axis way = divided_axis(node, index);
    handover.piece = (struct tensor_piece){(int)MIN(MAX(way.axis, -MAX_RANK), MAX_RANK), iteration, 1, true};
    handover.joining.is_reversed = way.is_reversed;
    return handover;
}

struct handover handover_of_argument(const struct node *node, const struct node *argument, int64_t iteration) {
    int index = (int)argument_index(argument), from_end = (int)argument->graph->args.count - index;
    if (from_end <= node_capture_count(node)) return from_input(HANDOVER_COPY, node->input_count - from_end);
    if (node_subgraph_use(node) == USE_ATTENTION)
        return attention_up_to(node, argument->graph == flex_modifier(node, FLEX_SCORES) ? FLEX_SCORES : FLEX_WEIGHTS);
    struct body_layout layout = body_layout_of(node);
    index -= layout.first_argument;
    if (index < 0) return (struct handover){HANDOVER_NONE};
    if (index >= layout.carried) return divided_argument(node, &layout, index - layout.carried, iteration);
    struct handover handover = from_input(layout.is_batched ? HANDOVER_MIX : HANDOVER_COPY, layout.first_input + index);
    struct edge result = layout.body->results.items[layout.first_result + index];
    if (iteration > 0 && (result.node != argument || layout.is_batched))
        handover = (struct handover){HANDOVER_COPY, result, PASS_BEFORE};
    return carried_into(node, handover, argument->outputs[0].dtype);
}

struct handover handover_of_output(const struct node *node, int slot, bool made_passes) {
    if (node_subgraph_use(node) == USE_ATTENTION) return attention_up_to(node, FLEX_OUTPUT);
    struct body_layout layout = body_layout_of(node);
    int position = node->output_positions[slot];
    struct edge result = layout.body->results.items[layout.first_result + position];
    if (position < layout.carried) {
        struct handover handover = made_passes ? (struct handover){HANDOVER_COPY, result, LATEST_PASS}
                                               : from_input(HANDOVER_COPY, layout.first_input + position);
        if (layout.is_batched && made_passes)
            handover = (struct handover){HANDOVER_MIX, result, EVERY_PASS, layout.first_input + position, 1};
        return carried_into(node, handover, node->outputs[slot].dtype);
    }
    if (!made_passes) return (struct handover){HANDOVER_NONE};
    if (node_subgraph_use(node) == USE_MAP) return (struct handover){HANDOVER_PUT, result, EVERY_PASS};
    struct pass_axis way = gathered_axis(node, position - layout.carried);
    return (struct handover){layout.is_batched ? HANDOVER_MIX : HANDOVER_JOIN, result, EVERY_PASS,
                             .joining = {.axis = way.axis, .is_new_axis = true, .is_reversed = way.is_reversed}};
}

void values_reverse(value_list *values) {
    for (size_t low = 0, high = values->count; low + 1 < high; low++, high--) {
        struct trace_value *value = values->items[low];
        values->items[low] = values->items[high - 1];
        values->items[high - 1] = value;
    }
}

// Proxies

struct proxy_node {
    struct op_def op; // first, so that a copy of the node leads here too
    struct node node;
    struct handover handover;
    int slot;
};

static const struct op_traits proxy_traits[] = {
    [HANDOVER_CUT] = {.family = FAMILY_MOVE},
    [HANDOVER_JOIN] = {.family = FAMILY_MOVE},
    [HANDOVER_TAKE] = {.family = FAMILY_TAKE, .positions = POSITIONS_UNKNOWN},
    [HANDOVER_PUT] = {.family = FAMILY_PUT, .positions = POSITIONS_UNKNOWN},
    [HANDOVER_ATTEND] = {.family = FAMILY_OTHER},
    [HANDOVER_MIX] = {.family = FAMILY_MOVE},
};

bool node_is_proxy(const struct node *node) {
    for (size_t kind = 0; kind < ARRAY_SIZE(proxy_traits); kind++) {
        if (node_traits(node) == &proxy_traits[kind]) return true;
    }
    return false;
}

static const struct proxy_node *proxy_of(const struct node *node) { return (const struct proxy_node *)node->op; }

static gdbg_status *cut_compute(struct kernel_call *call) {
    const struct proxy_node *self = proxy_of(call->node);
    struct tensor_piece piece = self->handover.piece;
    TRY(shape_axis(piece.axis, call->in[0]->shape.rank, &piece.axis));
    int64_t size = call->in[0]->shape.dims[piece.axis];
    if (piece.begin < 0 || piece.begin > size - piece.length) return INVALID("the piece lies outside the tensor");
    if (self->handover.joining.is_reversed) piece.begin = size - piece.length - piece.begin;
    return piece_cut(call, call->in[0], piece, &call->out[self->slot]);
}

static gdbg_status *join_compute(struct kernel_call *call) {
    const struct proxy_node *self = proxy_of(call->node);
    struct joining joining = self->handover.joining;
    joining.items = call->in;
    joining.count = (size_t)call->in_count;
    return pieces_join(call, &joining, &call->out[self->slot]);
}

static gdbg_status *attend_compute(struct kernel_call *call) {
    const struct handover *handover = &proxy_of(call->node)->handover;
    gdbg_tensor *keys = handover->from == FLEX_QUERIES ? call->in[1] : NULL;
    struct flex_stretch stretch = {
        handover->from, handover->to, call->in[0], keys, call->in[call->in_count - 1], call->out_ports[0].dtype};
    return flex_advance(call, &stretch, &call->out[0]);
}

const struct kernel_def *proxy_kernel(const struct node *node) {
    static const struct kernel_def kernels[] = {
        [HANDOVER_CUT] = {.compute = cut_compute},
        [HANDOVER_JOIN] = {.compute = join_compute},
        [HANDOVER_ATTEND] = {.compute = attend_compute},
        [HANDOVER_MIX] = {0},
    };
    const struct kernel_def *def = &kernels[proxy_of(node)->handover.kind];
    return def->compute && node->input_count ? def : NULL;
}

// It keeps the node's name, place and attributes, and has no arguments that a signature could name.
static gdbg_status *describe(struct arena *arena, const struct node *real, struct edge name, const value_list *sources,
                             struct proxy_node *self) {
    struct node *node = &self->node;
    self->op = *real->op;
    self->op.traits = &proxy_traits[self->handover.kind];
    self->op.input_count = self->op.output_count = 0;
    *node = *real;
    node->op = &self->op;
    node->input_positions = node->output_positions = NULL;
    node->output_names = name.node->output_names;
    node->outputs = name.node->outputs;
    node->output_count = name.node->output_count;
    node->input_count = (int)sources->count;
    TRY(ARENA_NEW(arena, node->inputs, sources->count));
    TRY(ARENA_NEW(arena, node->input_ports, sources->count));
    for (size_t i = 0; i < sources->count; i++) {
        node->inputs[i] = sources->items[i] ? sources->items[i]->name : name;
        node->input_ports[i].dtype = sources->items[i] ? value_dtype(sources->items[i]) : DT_INVALID;
    }
    return NULL;
}

gdbg_status *proxy_new(struct trace *trace, const struct node *node, const struct handover *handover, struct edge name,
                       const value_list *sources, struct trace_step **out) {
    if (sources->count > INT32_MAX / 2)
        return status_new(GDBG_RESOURCE_EXHAUSTED, "a loop has too many passes to trace");
    struct proxy_node *self = NULL;
    TRY(ARENA_NEW(&trace->arena, self, 1));
    self->handover = *handover;
    self->slot = name.slot;
    TRY(describe(&trace->arena, node, name, sources, self));
    TRY(trace_new_step(trace, &self->node, out));
    memory_copy((*out)->inputs, sources->items, sources->count * sizeof(struct trace_value *));
    return trace_note_inputs(trace, *out);
}
