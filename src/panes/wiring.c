#include "src/panes/wiring.h"

#include "runtime/graph/node_traits.h"
#include "runtime/graph/pipeline.h"
#include "src/diagnosis/trace/calls.h"

// Boxes

static gdbg_status *find_boxes(struct wiring *wiring, const struct outline *outline, size_t top) {
    const struct folds *folds = &outline->folds;
    TRY(NEW(wiring->item_boxes, folds->items.count));
    size_t end = folds_next(folds, top, false);
    for (size_t at = folds_next(folds, top, true); at != end; at = folds_next(folds, at, true)) {
        wiring->item_boxes[at] = wiring->item_boxes[folds->items.items[at].parent];
        if (wiring->item_boxes[at] || outline_is_open(outline, at)) continue;
        TRY(VEC_PUSH(&wiring->boxes, (struct box){at}));
        wiring->item_boxes[at] = wiring->boxes.count;
    }
    return NULL;
}

// Wires

// The box that a tensor's latest value came from.
struct wire_end {
    size_t box; // plus one; 0 for none
    bool is_bad;
};

struct wire_tracer {
    size_t *firsts; // by node id: where its outputs start in `ends`
    struct wire_end *ends;
    const struct graph **callees; // by node id: the function of its own that ran last
};

static void wire_tracer_free(struct wire_tracer *tracer) {
    free(tracer->firsts);
    free(tracer->ends);
    free(tracer->callees);
}

static gdbg_status *wire_tracer_init(struct wire_tracer *tracer, const struct model *model) {
    TRY(NEW(tracer->firsts, model->nodes.count + 1));
    TRY(NEW(tracer->callees, model->nodes.count));
    for (size_t id = 0; id < model->nodes.count; id++)
        tracer->firsts[id + 1] = tracer->firsts[id] + (size_t)model->nodes.items[id]->output_count;
    return NEW(tracer->ends, tracer->firsts[model->nodes.count] + 1);
}

// A dump of TensorFlow's may name an output that its node is not known to have. Those share the last end.
static struct wire_end *end_of(const struct wire_tracer *tracer, struct edge tensor) {
    bool is_known = tensor.slot >= 0 && tensor.slot < tensor.node->output_count;
    size_t unknown = tracer->firsts[tensor.node->graph->model->nodes.count];
    return &tracer->ends[is_known ? tracer->firsts[tensor.node->id] + (size_t)tensor.slot : unknown];
}

// The tensors that an entry is made of. A function's last arguments are its caller's last inputs.
static const struct edge *sources_of(const struct wire_tracer *tracer, const struct dump_entry *entry, int *count) {
    const struct node *node = entry->tensor.node;
    size_t slot = (size_t)entry->tensor.slot;
    *count = 1;
    if (node_flow(node) == FLOW_ARGUMENT && entry->frame) {
        const struct node *caller = entry->frame->node;
        size_t index = argument_index(node), from_end = node->graph->args.count - index;
        const struct graph *body = loop_body(caller);
        if (body && entry->frame->iteration > 0 && index < body->results.count) return &body->results.items[index];
        if (from_end && from_end <= (size_t)caller->input_count) return caller->inputs + caller->input_count - from_end;
    }
    const struct graph *callee = loop_body(node) ? loop_body(node) : tracer->callees[node->id];
    if (callee && node_flow(node) >= FLOW_CALL && slot < callee->results.count) return &callee->results.items[slot];
    int copied = node_has(node, OP_COPIES_EACH) ? copied_input(node, entry->tensor.slot) : -1;
    if (copied >= 0) return &node->inputs[copied];
    *count = node_math(node) == MATH_SHAPE ? 0 : node->input_count;
    return node->inputs;
}

static gdbg_status *trace_entry(struct wiring *wiring, const struct wire_tracer *tracer, const struct dump_entry *entry,
                                size_t box, bool is_listed) {
    if (entry->frame) tracer->callees[entry->frame->node->id] = entry->tensor.node->graph;
    int count = 0;
    const struct edge *sources = sources_of(tracer, entry, &count);
    struct wire_end own = {box, !stats_are_finite(&entry->stats)};
    for (int i = 0; i < count; i++) {
        struct wire_end source = *end_of(tracer, sources[i]);
        if (!is_listed && !own.box) own.box = source.box;
        if (box && source.box && source.box != box)
            TRY(VEC_PUSH(&wiring->wires, (struct wire){source.box - 1, box - 1, source.is_bad}));
    }
    *end_of(tracer, entry->tensor) = own;
    return NULL;
}

static int compare_wires(const void *a, const void *b) {
    const struct wire *x = a, *y = b;
    if (x->from != y->from) return x->from < y->from ? -1 : 1;
    return (x->to > y->to) - (x->to < y->to);
}

static gdbg_status *find_wires(struct wiring *wiring, const struct outline *outline, const struct dump *dump) {
    SCOPED(wire_tracer) tracer = {0};
    TRY(wire_tracer_init(&tracer, dump->model));
    for (size_t i = 0; i < dump->entries.count; i++) {
        size_t item = outline_find_entry(outline, i);
        TRY(trace_entry(wiring, &tracer, &dump->entries.items[i], wiring->item_boxes[item], item != FOLDS_ROOT));
    }
    struct wire *wires = wiring->wires.items;
    if (!wires) return NULL;
    qsort(wires, wiring->wires.count, sizeof *wires, compare_wires);
    size_t last = 0;
    for (size_t i = 1; i < wiring->wires.count; i++) {
        if (compare_wires(&wires[last], &wires[i]))
            wires[++last] = wires[i];
        else
            wires[last].is_bad |= wires[i].is_bad;
    }
    wiring->wires.count = last + 1;
    return NULL;
}

// Lanes

// The wires of one box that do not go straight down share a lane, between two lines.
struct wire_bundle {
    size_t begin, end; // among the wires
    size_t top, bottom;
};

static bool goes_straight(struct wire wire) { return wire.to == wire.from + 1; }

static uint8_t *lane_at(const struct wiring *wiring, size_t line, size_t lane) {
    return &wiring->boxes.items[line / BOX_LINES].lanes[line % BOX_LINES][lane];
}

static size_t free_lane(const struct wiring *wiring, struct wire_bundle bundle) {
    for (size_t lane = 0; lane < MOST_LANES; lane++) {
        size_t line = bundle.top;
        while (line <= bundle.bottom && !*lane_at(wiring, line, lane)) line++;
        if (line > bundle.bottom) return lane;
    }
    return MOST_LANES;
}

static void lay_bundle(struct wiring *wiring, struct wire_bundle bundle) {
    size_t lane = free_lane(wiring, bundle);
    uint8_t colour = 0;
    for (size_t i = bundle.begin; i < bundle.end; i++) {
        struct wire wire = wiring->wires.items[i];
        if (goes_straight(wire)) continue;
        wiring->boxes.items[wire.to].undrawn += lane == MOST_LANES;
        if (lane == MOST_LANES) continue;
        *lane_at(wiring, wire.from * BOX_LINES + DEPARTURE_LINE, lane) = WIRE_TAP;
        *lane_at(wiring, wire.to * BOX_LINES + ARRIVAL_LINE, lane) = WIRE_TAP;
        if (wire.is_bad) colour = WIRE_BAD;
    }
    if (lane == MOST_LANES) return;
    wiring->lane_count = MAX(wiring->lane_count, lane + 1);
    for (size_t line = bundle.top; line <= bundle.bottom; line++)
        *lane_at(wiring, line, lane) |=
            colour | (line > bundle.top ? WIRE_UP : 0) | (line < bundle.bottom ? WIRE_DOWN : 0);
}

// Short ones come first, and so lie inside those that span them.
static int compare_bundles(const void *a, const void *b) {
    const struct wire_bundle *x = a, *y = b;
    if (x->bottom - x->top != y->bottom - y->top) return x->bottom - x->top < y->bottom - y->top ? -1 : 1;
    return (x->top > y->top) - (x->top < y->top);
}

static gdbg_status *lay_wires(struct wiring *wiring) {
    AUTO_VEC(struct wire_bundle) bundles = {0};
    for (size_t i = 0; i < wiring->wires.count;) {
        size_t from = wiring->wires.items[i].from, start = from * BOX_LINES + DEPARTURE_LINE;
        struct wire_bundle bundle = {i, i, start, start};
        for (; i < wiring->wires.count && wiring->wires.items[i].from == from; bundle.end = ++i) {
            struct wire wire = wiring->wires.items[i];
            wiring->boxes.items[wire.from].consumer_count++;
            wiring->boxes.items[wire.to].input_count++;
            if (goes_straight(wire)) {
                wiring->boxes.items[wire.to].from_above = WIRE_DOWN | (wire.is_bad ? WIRE_BAD : 0);
                continue;
            }
            bundle.top = MIN(bundle.top, wire.to * BOX_LINES + ARRIVAL_LINE);
            bundle.bottom = MAX(bundle.bottom, wire.to * BOX_LINES + ARRIVAL_LINE);
        }
        if (bundle.top < bundle.bottom) TRY(VEC_PUSH(&bundles, bundle));
    }
    if (bundles.count) qsort(bundles.items, bundles.count, sizeof *bundles.items, compare_bundles);
    for (size_t i = 0; i < bundles.count; i++) lay_bundle(wiring, bundles.items[i]);
    return NULL;
}

gdbg_status *wiring_build(struct wiring *wiring, const struct outline *outline, size_t top, const struct dump *dump) {
    TRY(find_boxes(wiring, outline, top));
    TRY(find_wires(wiring, outline, dump));
    return lay_wires(wiring);
}

void wiring_free(struct wiring *wiring) {
    free(wiring->boxes.items);
    free(wiring->wires.items);
    free(wiring->item_boxes);
    *wiring = (struct wiring){0};
}
