#include "dumps/read/v2/frames.h"

#include "dumps/format/storage.h"

// Where a graph is running, within one call from Python.
struct activation {
    const struct dump_frame *call; // that the rest is about
    const struct dump_frame *latest;
    VEC(const struct dump_frame *) passes; // of a loop's body
};

// How often a node has been traced within one call from Python.
struct trace_tally {
    const struct dump_frame *call;
    size_t *by_slot;
};

struct framer {
    const struct graphs *graphs;
    struct arena *lasting, scratch;
    struct activation *activations; // by the recorded graph's id
    struct trace_tally *tallies;    // by node id
    const struct dump_frame *call;
    const struct recorded_graph *called;
};

static void framer_free(struct framer *self) {
    for (size_t i = 0; self->activations && i < self->graphs->list.count; i++) free(self->activations[i].passes.items);
    arena_free(&self->scratch);
}

static gdbg_status *new_frame(struct framer *self, struct dump_frame frame, const struct dump_frame **out) {
    return ALLOCATED(*out = arena_copy(self->lasting, &frame, 1, sizeof frame));
}

static struct activation *activation_of(const struct framer *self, const struct recorded_graph *graph) {
    struct activation *activation = &self->activations[graph->id];
    if (activation->call != self->call) {
        activation->call = self->call;
        activation->latest = NULL;
        activation->passes.count = 0;
    }
    return activation;
}

static bool is_loop(const struct recorded_graph *graph) { return graph->caller && recorded_op_is_while(graph->caller); }

// A loop within a loop or a branch may start many times, and nothing tells where its passes begin anew.
static bool has_numbered_passes(const struct framer *self, const struct recorded_graph *graph) {
    if (!is_loop(graph)) return false;
    for (graph = graph->caller->graph; graph != self->called && graph->caller; graph = graph->caller->graph) {
        if (is_loop(graph)) return false;
    }
    return true;
}

// The frame that a graph was last seen in. One whose caller is not known is taken to run in the call itself.
// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
static gdbg_status *current_frame(struct framer *self, const struct recorded_graph *graph, int depth,
                                  const struct dump_frame **out) {
    enum { DEEPEST = 100 };
    *out = self->call;
    if (graph == self->called || !graph->caller || depth == DEEPEST) return NULL;
    struct activation *activation = activation_of(self, graph);
    const struct dump_frame *parent = NULL;
    TRY(current_frame(self, graph->caller->graph, depth + 1, &parent));
    if (!activation->latest || activation->latest->parent != parent)
        TRY(new_frame(self, (struct dump_frame){parent, graph->caller->node, -1}, &activation->latest));
    *out = activation->latest;
    return NULL;
}

static gdbg_status *count_execution(struct framer *self, struct edge tensor, size_t *earlier) {
    struct trace_tally *tally = &self->tallies[tensor.node->id];
    if (!tally->by_slot) TRY(ARENA_NEW(&self->scratch, tally->by_slot, tensor.node->output_count));
    if (tally->call != self->call) memory_clear(tally->by_slot, (size_t)tensor.node->output_count * sizeof(size_t));
    tally->call = self->call;
    *earlier = tally->by_slot[tensor.slot]++;
    return NULL;
}

static gdbg_status *give_frame(struct framer *self, const struct recorded_graph *graph, struct dump_entry *entry) {
    TRY(current_frame(self, graph, 0, &entry->frame));
    if (graph == self->called || !has_numbered_passes(self, graph)) return NULL;
    struct activation *activation = activation_of(self, graph);
    size_t pass = 0;
    TRY(count_execution(self, entry->tensor, &pass));
    while (activation->passes.count <= pass) {
        const struct dump_frame *frame = NULL;
        TRY(new_frame(self,
                      (struct dump_frame){entry->frame->parent, graph->caller->node, (int64_t)activation->passes.count},
                      &frame));
        TRY(VEC_PUSH(&activation->passes, frame));
    }
    entry->frame = activation->latest = activation->passes.items[pass];
    return NULL;
}

gdbg_status *traces_give_frames(const struct graphs *graphs, const struct trace_series *series) {
    struct dump *dump = graphs->stacks.dump;
    SCOPED(framer) self = {graphs, &dump->storage->arena};
    TRY(ARENA_NEW(&self.scratch, self.activations, graphs->list.count));
    TRY(ARENA_NEW(&self.scratch, self.tallies, dump->model->nodes.count));
    for (size_t i = 0, next = 0; next < series->execution_count; next++) {
        const struct eager_execution *execution = &series->executions[next];
        self.called = execution->op->callees[0];
        if (!self.called) continue;
        TRY(new_frame(&self, (struct dump_frame){NULL, execution->op->node, -1}, &self.call));
        for (; i < series->count && series->entries[i].time <= execution->time; i++) {
            const struct recorded_graph *graph = series->ops[i]->graph;
            if (graph->name) TRY(give_frame(&self, graph, &series->entries[i]));
        }
    }
    return NULL;
}
