#include "src/diagnosis/trace/dump_links.h"

#include "src/diagnosis/trace/handover.h"

enum {
    NEIGHBOURS = 64, // executions on either side that are searched: TensorFlow has several passes of a loop under way
    DEEPEST = 500,   // chain of nodes that were not recorded
};

struct node_links {
    VEC(size_t) entries;
    struct trace_step *guess; // the latest, for a node that has none
    const struct dump_frame *frame_of_guess;
    bool guessing;
};

static uint8_t badness_of_entry(const struct dump_entry *entry) {
    if (stats_are_finite(&entry->stats)) return 0;
    return entry->detail == DETAIL_FLAG ? BAD_ANY : badness_of_stats(&entry->stats);
}

static gdbg_status *new_step(struct dump_links *links, const struct node *node, const struct dump_frame *frame,
                             struct trace_step **out) {
    TRY(trace_new_step(links->trace, node, out));
    (*out)->iteration = dump_entry_iteration(&(struct dump_entry){.frame = frame});
    return NULL;
}

// Each output of a node gets a step of its own.
static gdbg_status *add_entry(struct dump_links *links, size_t position) {
    const struct dump_entry *entry = &links->trace->dump->entries.items[position];
    struct edge tensor = entry->tensor;
    struct trace_step *step = NULL;
    struct trace_value *value = NULL;
    TRY(new_step(links, tensor.node, entry->frame, &step));
    TRY(trace_new_value(links->trace, step, tensor, &value));
    step->fed = entry->fed;
    step->outputs[tensor.slot] = links->values[position] = value;
    value->entry = entry;
    value->bad = badness_of_entry(entry);
    struct node_links *node = &links->nodes[tensor.node->id];
    for (size_t i = node->entries.count; i-- > 0 && !step->previous;) {
        const struct trace_value *earlier = links->values[node->entries.items[i]];
        if (earlier->name.slot == tensor.slot) step->previous = earlier->step;
    }
    return VEC_PUSH(&node->entries, position);
}

gdbg_status *dump_links_init(struct dump_links *links, struct trace *trace) {
    links->trace = trace;
    TRY(NEW(links->values, trace->dump->entries.count));
    TRY(NEW(links->nodes, trace->model->nodes.count));
    for (size_t i = 0; i < trace->dump->entries.count; i++) {
        const struct dump_entry *entry = &trace->dump->entries.items[i];
        if (!entry->redundant && entry->tensor.slot < entry->tensor.node->output_count) TRY(add_entry(links, i));
    }
    return NULL;
}

void dump_links_free(struct dump_links *links) {
    for (size_t i = 0; links->nodes && i < links->trace->model->nodes.count; i++) free(links->nodes[i].entries.items);
    free(links->nodes);
    free(links->values);
}

bool node_is_recorded(const struct dump_links *links, const struct node *node) {
    return links->nodes[node->id].entries.count != 0;
}

// Executions that were recorded

// Two frames of a v1 loop may be known by different Enters.
static bool is_same_frame(const struct dump_frame *a, const struct dump_frame *b) {
    for (; a && b && a != b; a = a->parent, b = b->parent) {
        if (a->iteration != b->iteration || (a->node != b->node && node_flow(a->node) != FLOW_ENTER)) return false;
    }
    return a == b;
}

static size_t entries_before(const struct dump_links *links, const struct node *node, size_t position) {
    const size_t *positions = links->nodes[node->id].entries.items;
    size_t low = 0;
    for (size_t high = links->nodes[node->id].entries.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (positions[middle] < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// An input's record may be written after its user's, and a dump does not tell the calls of a pipeline's function apart.
// But each node of a function runs once in a call, so the n-th record of one goes with the n-th of another.
static struct trace_value *find_in_same_call(const struct dump_links *links, const struct trace_step *step, int input,
                                             struct moment moment) {
    const struct node *user = step->node, *node = user->inputs[input].node;
    size_t count = links->nodes[node->id].entries.count, turn = entries_before(links, user, moment.position);
    if (!user->graph->name || user->output_count != 1 || node->output_count != 1 || turn >= count ||
        count != links->nodes[user->id].entries.count)
        return NULL;
    size_t position = links->nodes[node->id].entries.items[turn];
    return is_same_frame(links->trace->dump->entries.items[position].frame, moment.frame) ? links->values[position]
                                                                                          : NULL;
}

// The latest before the moment in its own frame. Records may be written out of order, so failing that the first after
// it in that frame; and else the latest before it in any.
static struct trace_value *find_recorded(const struct dump_links *links, struct edge edge, struct moment moment) {
    const size_t *positions = links->nodes[edge.node->id].entries.items;
    size_t count = links->nodes[edge.node->id].entries.count, split = entries_before(links, edge.node, moment.position);
    // Not the values' entries: one that has been guessed may have its source's.
    const struct dump_entry *entries = links->trace->dump->entries.items;
    size_t reach = NEIGHBOURS * (size_t)edge.node->output_count;
    struct trace_value *latest = NULL;
    for (size_t i = split; i-- > split - MIN(split, reach);) {
        struct trace_value *value = links->values[positions[i]];
        if (value->name.slot != edge.slot) continue;
        if (is_same_frame(entries[positions[i]].frame, moment.frame)) return value;
        if (!latest) latest = value;
    }
    for (size_t i = split; i < MIN(count, split + reach); i++) {
        struct trace_value *value = links->values[positions[i]];
        if (value->name.slot == edge.slot && is_same_frame(entries[positions[i]].frame, moment.frame)) return value;
    }
    return latest;
}

// Entries that contradict each other could make copies of copies go round, but only through one that is used already.
void link_copy(struct trace_value *copy, struct trace_value *source) {
    for (const struct trace_value *value = source; value && copy->consumed; value = value->copy_of) {
        if (value == copy) return;
    }
    if (!source || source == copy) return;
    copy->copy_of = source;
    source->consumed = true;
}

// Guesses

void guess_value(struct trace_value *value) {
    const struct trace_step *step = value->step;
    enum dtype dtype = value_dtype(value);
    value->guessed = !value->copy_of || value->copy_of->guessed;
    value->bad = value->copy_of ? value->copy_of->bad : 0;
    if (value->copy_of && value->copy_of->entry) value->entry = value->copy_of->entry;
    if (value->copy_of || (dtype != DT_INVALID && !dtype_can_be_bad(dtype))) return;
    for (int i = 0; i < step->input_count; i++) value->bad |= step->inputs[i] ? step->inputs[i]->bad : 0;
}

// NOLINTBEGIN(misc-no-recursion): DEEPEST bounds it
static gdbg_status *find_guessed(struct dump_links *links, struct edge edge, struct moment moment,
                                 struct trace_value **out) {
    struct node_links *node = &links->nodes[edge.node->id];
    if (node->guess && node->frame_of_guess == moment.frame) *out = node->guess->outputs[edge.slot];
    if (*out || node->guessing || links->depth == DEEPEST) return NULL;
    struct trace_step *step = NULL;
    TRY(new_step(links, edge.node, moment.frame, &step));
    TRY(trace_new_value(links->trace, step, edge, &step->outputs[edge.slot]));
    node->guessing = true;
    links->depth++;
    TRY(link_step(links, step, moment));
    links->depth--;
    node->guessing = false;
    node->guess = step;
    node->frame_of_guess = moment.frame;
    *out = step->outputs[edge.slot];
    guess_value(*out);
    return trace_add_step(links->trace, step);
}

gdbg_status *link_edge(struct dump_links *links, struct edge edge, struct moment moment, struct trace_value **out) {
    *out = NULL;
    if (edge.slot >= edge.node->output_count) return NULL;
    if (!node_is_recorded(links, edge.node)) return find_guessed(links, edge, moment, out);
    *out = find_recorded(links, edge, moment);
    return NULL;
}

// Control flow and calls

// The same moment, seen from the loop's pass before.
static struct moment pass_before(struct dump_links *links, struct moment moment) {
    struct dump_frame frame = {moment.frame->parent, moment.frame->node, moment.frame->iteration - 1};
    return (struct moment){moment.position, arena_copy(&links->trace->arena, &frame, 1, sizeof frame)};
}

static size_t position_of(const struct dump_links *links, const struct trace_value *value) {
    return value && value->entry ? (size_t)(value->entry - links->trace->dump->entries.items) + 1 : 0;
}

// Of several values that an op might have passed on, the one that came last.
static void keep_later(const struct dump_links *links, struct trace_value *value, struct trace_value **latest) {
    if (!value) return;
    size_t own = position_of(links, value), other = position_of(links, *latest);
    if (!*latest || (own && other ? own > other : value->bad > (*latest)->bad)) *latest = value;
}

static gdbg_status *source_of_merge(struct dump_links *links, const struct node *merge, struct moment moment,
                                    struct trace_value **out) {
    int64_t pass = moment.frame ? moment.frame->iteration : -1;
    for (int i = 0; i < merge->input_count; i++) {
        bool comes_round = node_flow(merge->inputs[i].node) == FLOW_NEXT_ITERATION;
        if (comes_round && pass == 0) continue;
        struct trace_value *value = NULL;
        TRY(link_edge(links, merge->inputs[i], comes_round && pass > 0 ? pass_before(links, moment) : moment, &value));
        keep_later(links, value, out);
    }
    return NULL;
}

// What a result was in each pass of the call that ends at the moment. One that was not recorded is guessed, once.
static gdbg_status *find_passes(struct dump_links *links, const struct node *call, struct edge result,
                                struct moment moment, value_list *out) {
    if (!node_is_recorded(links, result.node)) {
        struct trace_value *guess = NULL;
        TRY(ALLOCATED(moment.frame = arena_copy(&links->trace->arena, &(struct dump_frame){moment.frame, call, -1}, 1,
                                                sizeof *moment.frame)));
        TRY(link_edge(links, result, moment, &guess));
        return VEC_PUSH(out, guess);
    }
    for (size_t i = entries_before(links, result.node, moment.position); i-- > 0;) {
        size_t position = links->nodes[result.node->id].entries.items[i];
        const struct dump_frame *frame = links->trace->dump->entries.items[position].frame;
        if (!frame || frame->node != call || !is_same_frame(frame->parent, moment.frame)) break;
        if (links->values[position]->name.slot == result.slot) TRY(VEC_PUSH(out, links->values[position]));
    }
    values_reverse(out);
    return NULL;
}

// `inside` is the moment at which `value` is wanted, and `outside` the same, seen from the frame that the call is in.
struct call_crossing {
    const struct node *call;
    const struct trace_value *value;
    struct moment inside, outside;
};

static gdbg_status *find_handed(struct dump_links *links, const struct call_crossing *crossing,
                                const struct handover *handover, value_list *out) {
    struct trace_value *value = NULL;
    if (handover->result.node && handover->passes == PASS_BEFORE) {
        TRY(link_edge(links, handover->result, pass_before(links, crossing->inside), &value));
        TRY(VEC_PUSH(out, value));
    } else if (handover->result.node) {
        TRY(find_passes(links, crossing->call, handover->result, crossing->outside, out));
        value = out->count ? out->items[out->count - 1] : NULL;
        if (handover->passes == LATEST_PASS) out->count = 0;
        if (handover->passes == LATEST_PASS) TRY(VEC_PUSH(out, value));
    }
    for (int i = 0; i < handover->input_count; i++) {
        TRY(link_edge(links, crossing->call->inputs[handover->first_input + i], crossing->outside, &value));
        TRY(VEC_PUSH(out, value));
    }
    return NULL;
}

// A proxy's value has the record of the one that it becomes.
static gdbg_status *source_of_handover(struct dump_links *links, const struct call_crossing *crossing,
                                       const struct handover *handover, struct trace_value **out) {
    AUTO_FREE value_list sources = {0};
    TRY(find_handed(links, crossing, handover, &sources));
    if (handover->kind == HANDOVER_COPY && sources.count) *out = sources.items[0];
    if (handover->kind == HANDOVER_COPY || !sources.count) return NULL;
    const struct trace_value *value = crossing->value;
    struct trace_step *step = NULL;
    TRY(proxy_new(links->trace, crossing->call, handover, value->name, &sources, &step));
    TRY(trace_new_value(links->trace, step, value->name, out));
    step->iteration = value->step->iteration;
    step->outputs[value->name.slot] = *out;
    (*out)->entry = value->entry;
    (*out)->bad = value->bad;
    if (dtype_kind(value_dtype(*out)) == KIND_OPAQUE)
        value_find_container(*out);
    else if (!value->entry || value->entry->detail == DETAIL_NONE || value->entry->value == DUMP_DAMAGED)
        guess_value(*out);
    return trace_add_step(links->trace, step);
}

static gdbg_status *source_of_handed_output(struct dump_links *links, const struct trace_value *value,
                                            struct moment moment, struct trace_value **out) {
    const struct node *call = value->name.node;
    struct handover handover = handover_of_output(call, value->name.slot, true);
    AUTO_FREE value_list passes = {0};
    TRY(find_passes(links, call, handover.result, moment, &passes));
    if (!passes.count) handover = handover_of_output(call, value->name.slot, false);
    return source_of_handover(links, &(struct call_crossing){call, value, moment, moment}, &handover, out);
}

static gdbg_status *source_of_argument(struct dump_links *links, const struct trace_value *value, struct moment moment,
                                       struct trace_value **out) {
    const struct node *argument = value->name.node;
    const struct dump_frame *frame = moment.frame;
    while (frame && !node_calls(frame->node, argument->graph)) frame = frame->parent;
    if (!frame) return NULL;
    if (node_hands_over(frame->node)) {
        struct handover handover = handover_of_argument(frame->node, argument, frame->iteration);
        struct call_crossing crossing = {
            frame->node, value, {moment.position, frame}, {moment.position, frame->parent}};
        return source_of_handover(links, &crossing, &handover, out);
    }
    size_t index = argument_index(argument), input = index + (size_t)call_first_argument(frame->node);
    const struct graph *body = loop_body(frame->node);
    if (body && frame->iteration > 0 && index < body->results.count && body->results.items[index].node != argument)
        TRY(link_edge(links, body->results.items[index], pass_before(links, (struct moment){moment.position, frame}),
                      out));
    if (*out || input >= (size_t)frame->node->input_count) return NULL;
    return link_edge(links, frame->node->inputs[input], (struct moment){moment.position, frame->parent}, out);
}

static gdbg_status *source_of_result(struct dump_links *links, const struct trace_step *call, int slot,
                                     struct moment moment, struct trace_value **out) {
    struct dump_frame frame = {moment.frame, call->node, -1};
    TRY(ALLOCATED(moment.frame = arena_copy(&links->trace->arena, &frame, 1, sizeof frame)));
    const struct graph *body = loop_body(call->node), *callee = NULL;
    for (int i = 0; (callee = node_callee(call->node, i)); i++) {
        if ((body && callee != body) || (size_t)slot >= callee->results.count) continue;
        struct trace_value *value = NULL;
        TRY(link_edge(links, callee->results.items[slot], moment, &value));
        keep_later(links, value, out);
    }
    if (!*out && body && slot < call->input_count) *out = call->inputs[slot];
    return NULL;
}

static gdbg_status *find_source(struct dump_links *links, const struct trace_step *step, int slot, struct moment moment,
                                struct trace_value **out) {
    const struct node *node = step->node;
    if (node_flow(node) == FLOW_ARGUMENT) return source_of_argument(links, step->outputs[slot], moment, out);
    if (node_hands_over(node)) return source_of_handed_output(links, step->outputs[slot], moment, out);
    if (node_callee(node, 0)) return source_of_result(links, step, slot, moment, out);
    if (node_flow(node) == FLOW_MERGE) return slot ? NULL : source_of_merge(links, node, moment, out);
    int input = copied_input(node, slot);
    if (input >= 0) *out = step->inputs[input];
    return NULL;
}

gdbg_status *link_step(struct dump_links *links, struct trace_step *step, struct moment moment) {
    if (step->fed) return NULL;
    for (int i = 0; i < step->input_count && node_flow(step->node) != FLOW_MERGE; i++) {
        step->inputs[i] = find_in_same_call(links, step, i, moment);
        if (!step->inputs[i]) TRY(link_edge(links, step->node->inputs[i], moment, &step->inputs[i]));
    }
    for (int slot = 0; slot < step->node->output_count; slot++) {
        struct trace_value *output = step->outputs[slot], *source = NULL;
        if (!output) continue;
        TRY(find_source(links, step, slot, moment, &source));
        if (source && (source->bad || !output->bad)) link_copy(output, source);
        if (dtype_kind(value_dtype(output)) == KIND_OPAQUE) value_find_container(output);
    }
    return trace_note_inputs(links->trace, step);
}
// NOLINTEND(misc-no-recursion)
