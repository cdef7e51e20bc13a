#include "src/compare/record/samples.h"

#include "base/interrupt.h"
#include "dumps/read/reader.h"
#include "runtime/graph/node_traits.h"
#include "runtime/state/variable.h"
#include "src/compare/record/links.h"
#include "src/diagnosis/trace/calls.h"
#include "src/job/find.h"
#include "src/watch/visible.h"

void samples_free(struct samples *samples) {
    free(samples->list.items);
    free(samples->first_track);
    free(samples->tracks);
    stash_free(&samples->stash);
    arena_free(&samples->arena);
    *samples = (struct samples){0};
}

static gdbg_status *begin(struct samples *samples, const struct model *model) {
    TRY(NEW(samples->first_track, model->nodes.count));
    for (size_t id = 0; id < model->nodes.count; id++) {
        samples->first_track[id] = samples->track_count;
        samples->track_count += (size_t)model->nodes.items[id]->output_count;
    }
    TRY(NEW(samples->tracks, samples->track_count));
    samples->model = model;
    return NULL;
}

// NULL for an edge that leads nowhere, as in a node with a defect.
static struct sample_track *track_of(const struct samples *samples, struct edge tensor) {
    if (!samples->model || !tensor.node || tensor.slot < 0 || tensor.slot >= tensor.node->output_count) return NULL;
    return &samples->tracks[samples->first_track[tensor.node->id] + (size_t)tensor.slot];
}

struct sample_track samples_of(const struct samples *samples, struct edge tensor) {
    const struct sample_track *track = track_of(samples, tensor);
    return track ? *track : (struct sample_track){0};
}

static gdbg_status *add(struct samples *samples, struct sample draft, struct call_site caller, struct sample **out) {
    struct sample *sample = arena_copy(&samples->arena, &draft, 1, sizeof draft);
    TRY(ALLOCATED(sample));
    sample->order = samples->list.count;
    TRY(link_sample(samples, sample, caller));
    TRY(VEC_PUSH(&samples->list, sample));
    *out = sample;
    struct sample_track *track = track_of(samples, sample->tensor);
    if (!track) return NULL;
    *(track->latest ? &track->latest->next : &track->first) = sample;
    track->latest = sample;
    track->count += !sample->unrecorded;
    return NULL;
}

gdbg_status *sample_value(const struct samples *samples, const struct sample *sample, gdbg_tensor **out) {
    const struct dump_entry *summary = sample->summary;
    *out = NULL;
    if (!summary || summary->value != DUMP_STORED) return NULL;
    if (samples->dump) return dump_read_tensor(samples->dump, summary, out);
    struct shape shape = dump_entry_shape(summary);
    return stash_get(&samples->stash, sample->value, summary->dtype, &shape, out);
}

// Scratch space for a gradient, whose contents are each implementation's own affair.
static bool is_reserve_space(struct edge tensor) {
    const struct op_def *op = tensor.node->op;
    return tensor.slot < op->output_count && op->output_count == tensor.node->output_count &&
           bytes_start_with(bytes_of(op->outputs[tensor.slot].name), bytes_of("reserve_space"));
}

// Live runs

// NULL if there is nothing to compare. A resource variable counts as its value, as a reference variable does.
static gdbg_status *comparable_value(const struct event *event, int slot, gdbg_tensor **out) {
    AUTO(gdbg_tensor) value = NULL;
    if (event->outputs[slot]->dtype != DT_RESOURCE || !node_is_variable(event->node)) {
        TRY(visible_value(event->run, event->outputs[slot], &value));
    } else {
        gdbg_tensor *borrowed = NULL;
        TRY(variable_value(event->driver->session, event->node, &borrowed));
        value = tensor_retain(borrowed);
    }
    if (value && dtype_kind(value->dtype) != KIND_OPAQUE && !is_reserve_space((struct edge){event->node, slot}))
        *out = STEAL(value);
    return NULL;
}

static gdbg_status *summarise(struct samples *samples, gdbg_tensor *value, const struct dump_entry **out) {
    struct dump_entry *summary = NULL;
    TRY(ARENA_NEW(&samples->arena, summary, 1));
    summary->dtype = value->dtype;
    summary->rank = value->shape.rank;
    summary->dims = arena_copy(&samples->arena, value->shape.dims, (size_t)summary->rank, sizeof *summary->dims);
    TRY(ALLOCATED(summary->dims));
    tensor_measure(NULL, value, &summary->stats);
    *out = summary;
    return NULL;
}

static gdbg_status *keep_value(struct samples *samples, struct sample *sample, gdbg_tensor *value) {
    const struct node *node = sample->tensor.node;
    bool is_shared = sample->fed || node_flow(node) == FLOW_CONSTANT || node_is_variable(node) ||
                     sample->source->value.held == value;
    return stash_put(&samples->stash, value, is_shared, &sample->value);
}

static struct call_site caller_in_run(const struct event *event) {
    for (size_t depth = run_depth(event->run); depth-- > 0;) {
        struct run_frame frame = run_frame_at(event->run, depth);
        if (frame.function == event->node->graph) return (struct call_site){frame.node, frame.iteration};
    }
    return (struct call_site){0};
}

static gdbg_status *hear(void *context, const struct event *event) {
    struct samples *samples = context;
    if (!samples->model) TRY(begin(samples, event->node->graph->model));
    for (int slot = 0; event->thread == MAIN_THREAD && slot < event->node->output_count; slot++) {
        if (!event->outputs[slot]) continue;
        AUTO(gdbg_tensor) value = NULL;
        TRY(comparable_value(event, slot, &value));
        struct sample draft = {{event->node, slot}, run_iteration(event->run), .fed = event->fed}, *sample = NULL;
        if (value) TRY(summarise(samples, value, &draft.summary));
        TRY(add(samples, draft, caller_in_run(event), &sample));
        if (value) TRY(keep_value(samples, sample, value));
    }
    return NULL;
}

struct listener samples_listener(struct samples *samples) {
    return (struct listener){WATCH_AFTER, .after = hear, .context = samples};
}

gdbg_status *samples_make(struct samples *samples, struct edge tensor, gdbg_tensor *value, struct sample **out) {
    struct sample *sample = NULL;
    TRY(ARENA_NEW(&samples->arena, sample, 1));
    *sample = (struct sample){tensor, -1, .source = sample, .root = sample};
    TRY(summarise(samples, value, &sample->summary));
    TRY(keep_value(samples, sample, value));
    *out = sample;
    return NULL;
}

struct sample_replay {
    const struct samples *samples;
    struct sample **due; // by track
    sample_visitor *visit;
    void *context;
    bool has_failed; // `visit`, and not the run
};

static gdbg_status *hear_again(void *context, const struct event *event) {
    struct sample_replay *replay = context;
    for (int slot = 0; event->thread == MAIN_THREAD && slot < event->node->output_count; slot++) {
        struct sample **due = &replay->due[replay->samples->first_track[event->node->id] + (size_t)slot],
                      *sample = *due;
        if (!event->outputs[slot] || !sample) continue;
        *due = sample->next;
        AUTO(gdbg_tensor) value = NULL;
        if (sample->summary) TRY(comparable_value(event, slot, &value));
        gdbg_status *error = value ? replay->visit(replay->context, sample, value, &event->outputs[slot]) : NULL;
        replay->has_failed = error != NULL;
        TRY(error);
    }
    return NULL;
}

gdbg_status *samples_replay(const struct samples *samples, struct driver *driver, sample_visitor *visit,
                            void *context) {
    AUTO_FREE struct sample **due = NULL;
    TRY(NEW(due, samples->track_count));
    for (size_t i = 0; i < samples->track_count; i++) due[i] = samples->tracks[i].first;
    struct sample_replay replay = {samples, due, visit, context};
    struct listeners listeners = {0};
    listeners_add(&listeners, (struct listener){WATCH_AFTER, .after = hear_again, .context = &replay});
    AUTO(gdbg_status) error = driver_travel(driver, (struct mark){driver->at.run}, &listeners);
    return driver->phase == PHASE_FAILED && !replay.has_failed && !interrupt_caused(error) ? NULL : STEAL(error);
}

// Dumps

static struct call_site caller_in_dump(const struct dump_entry *entry, struct edge tensor) {
    for (const struct dump_frame *frame = entry->frame; frame; frame = frame->parent) {
        if (frame->node && node_calls(frame->node, tensor.node->graph))
            return (struct call_site){frame->node, frame->iteration};
    }
    return (struct call_site){0};
}

static bool is_missing(const struct sample_track *track, int64_t iteration) {
    if (!track || track->is_awaited) return false;
    return !track->latest || (track->latest->unrecorded && track->latest->iteration != iteration);
}

// Of a Merge's inputs, or of a branch's results, all but one were never computed.
static gdbg_status *push_missing_links(struct samples *samples, const struct dump_entry *entry, struct edge tensor,
                                       edge_list *pending) {
    AUTO_FREE edge_list links = {0};
    size_t handed_on = 0;
    TRY(find_links(tensor, caller_in_dump(entry, tensor), &links, &handed_on));
    bool has_choice = false;
    for (size_t i = 0; handed_on > 1 && i < handed_on; i++) has_choice |= samples_of(samples, links.items[i]).count > 0;
    for (size_t i = 0; !has_choice && i < links.count; i++) {
        if (is_missing(track_of(samples, links.items[i]), dump_entry_iteration(entry)))
            TRY(VEC_PUSH(pending, links.items[i]));
    }
    return NULL;
}

// Makes samples, inputs first, for what the dump leaves out on the way to an entry.
static gdbg_status *add_unrecorded(struct samples *samples, const struct dump_entry *entry) {
    AUTO_FREE edge_list pending = {0};
    AUTO_VEC(size_t) open = {0}; // the places there of those whose inputs have been pushed
    int64_t iteration = dump_entry_iteration(entry);
    TRY(push_missing_links(samples, entry, entry->tensor, &pending));
    while (pending.count) {
        struct edge tensor = pending.items[pending.count - 1];
        struct sample_track *track = track_of(samples, tensor);
        if (open.count && open.items[open.count - 1] == pending.count) {
            open.count--;
            track->is_awaited = false;
            struct sample draft = {tensor, iteration, .unrecorded = true};
            TRY(add(samples, draft, caller_in_dump(entry, tensor), &(struct sample *){NULL}));
        }
        if (!is_missing(track, iteration) || edge_equal(tensor, entry->tensor)) {
            pending.count--;
            continue;
        }
        track->is_awaited = true;
        TRY(VEC_PUSH(&open, pending.count));
        TRY(push_missing_links(samples, entry, tensor, &pending));
    }
    return NULL;
}

gdbg_status *samples_take_dump(struct samples *samples, const struct dump *dump) {
    TRY(begin(samples, dump->model));
    samples->dump = dump;
    for (size_t i = 0; i < dump->entries.count; i++) {
        TRY(interrupt_check());
        const struct dump_entry *entry = &dump->entries.items[i];
        if (entry->redundant) continue;
        if (!entry->fed) TRY(add_unrecorded(samples, entry));
        struct sample draft = {entry->tensor, dump_entry_iteration(entry), .fed = entry->fed};
        if (entry->value != DUMP_UNINITIALISED && entry->value != DUMP_OPAQUE && !is_reserve_space(entry->tensor))
            draft.summary = entry;
        TRY(add(samples, draft, caller_in_dump(entry, entry->tensor), &(struct sample *){NULL}));
    }
    return NULL;
}
