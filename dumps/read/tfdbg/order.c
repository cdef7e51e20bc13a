#include "dumps/read/tfdbg/order.h"

#include "dumps/read/common/reading.h"
#include "runtime/graph/node_traits.h"

// Executions

static size_t number_of(const struct ordered_executions *self, struct edge tensor) {
    return self->first_tensors[tensor.node->id] + (size_t)tensor.slot;
}

gdbg_status *executions_init(struct ordered_executions *self, struct dump *dump) {
    const struct model *model = dump->model;
    TRY(NEW(self->first_tensors, model->nodes.count));
    for (size_t id = 0; id < model->nodes.count; id++) {
        self->first_tensors[id] = self->tensor_count;
        self->tensor_count += (size_t)model->nodes.items[id]->output_count;
    }
    TRY(NEW(self->ends, self->tensor_count + 1));
    TRY(NEW(self->all, dump->entries.count));
    struct dump_entry *entries = dump->entries.items;
    for (size_t i = 0; i < dump->entries.count; i++)
        self->ends[number_of(self, entries[i].tensor) + 1] += !entries[i].redundant;
    for (size_t tensor = 0; tensor < self->tensor_count; tensor++) self->ends[tensor + 1] += self->ends[tensor];
    for (size_t i = 0; i < dump->entries.count; i++) {
        if (!entries[i].redundant) self->all[self->ends[number_of(self, entries[i].tensor)]++] = &entries[i];
    }
    return NULL;
}

void ordered_executions_free(struct ordered_executions *self) {
    free(self->first_tensors);
    free(self->ends);
    free(self->all);
}

struct execution_list executions_at(const struct ordered_executions *self, size_t tensor) {
    size_t begin = tensor ? self->ends[tensor - 1] : 0;
    return (struct execution_list){self->all + begin, self->ends[tensor] - begin};
}

struct execution_list executions_of(const struct ordered_executions *self, struct edge tensor) {
    return executions_at(self, number_of(self, tensor));
}

// Clocks

struct clock {
    struct bytes task;
    int64_t lag; // in microseconds
};

// A tensor that was made by one clock and used, `delay` later, by another.
struct crossing {
    size_t from, to;
    int64_t delay;
};

struct clocks {
    VEC(struct clock) list;
    VEC(struct crossing) crossings;
};

static void clocks_free(struct clocks *clocks) {
    free(clocks->list.items);
    free(clocks->crossings.items);
}

// The devices of one task share a clock.
static gdbg_status *find_clock(struct clocks *clocks, const struct dump_entry *entry, size_t *out) {
    const char *end = strstr(entry->device, "/device:");
    struct bytes task = {entry->device, end ? (size_t)(end - entry->device) : 0};
    for (*out = 0; *out < clocks->list.count; ++*out) {
        if (bytes_equal(clocks->list.items[*out].task, task)) return NULL;
    }
    return VEC_PUSH(&clocks->list, (struct clock){task});
}

static gdbg_status *add_crossings(struct clocks *clocks, const struct ordered_executions *executions,
                                  const struct dump_entry *use) {
    const struct node *node = use->tensor.node;
    if (node_flow(node) == FLOW_MERGE) return NULL; // it waits for only one input
    for (int i = 0; i < node->input_count; i++) {
        struct execution_list made = executions_of(executions, node->inputs[i]);
        if (!made.count || made.items[0]->device == use->device) continue;
        struct crossing crossing = {.delay = (int64_t)use->time - (int64_t)made.items[0]->time};
        TRY(find_clock(clocks, made.items[0], &crossing.from));
        TRY(find_clock(clocks, use, &crossing.to));
        if (crossing.from != crossing.to) TRY(VEC_PUSH(&clocks->crossings, crossing));
    }
    return NULL;
}

// The least lags that make every delay positive, as Bellman and Ford would find them. False if there are none.
static bool solve(struct clocks *clocks) {
    struct clock *list = clocks->list.items;
    bool changed = true;
    for (size_t round = 0; changed && round <= clocks->list.count; round++) {
        changed = false;
        for (size_t i = 0; i < clocks->crossings.count; i++) {
            const struct crossing *crossing = &clocks->crossings.items[i];
            int64_t least = list[crossing->from].lag - crossing->delay + 1;
            if (least > INT64_MAX / 4) return false;
            changed |= least > list[crossing->to].lag;
            list[crossing->to].lag = MAX(list[crossing->to].lag, least);
        }
    }
    return !changed;
}

static gdbg_status *put_forward(struct dump *dump, struct clocks *clocks) {
    for (size_t i = 0; i < clocks->list.count; i++) {
        const struct clock *clock = &clocks->list.items[i];
        if (!clock->lag) continue;
        TRY(dump_add_notice(dump, "The clock of %.*s was behind. Its times are put forward by %.3f ms.",
                            BYTES_ARGS(clock->task), (double)clock->lag / 1000));
    }
    for (size_t i = 0, clock = 0; i < dump->entries.count; i++) {
        TRY(find_clock(clocks, &dump->entries.items[i], &clock));
        dump->entries.items[i].time += (uint64_t)clocks->list.items[clock].lag;
    }
    return dump_sort_entries(dump);
}

gdbg_status *align_clocks(struct dump *dump) {
    SCOPED(ordered_executions) executions = {0};
    SCOPED(clocks) clocks = {0};
    TRY(executions_init(&executions, dump));
    for (size_t tensor = 0; tensor < executions.tensor_count; tensor++) {
        struct execution_list uses = executions_at(&executions, tensor);
        if (uses.count) TRY(add_crossings(&clocks, &executions, uses.items[0]));
    }
    if (!clocks.crossings.count) return NULL;
    if (solve(&clocks)) return put_forward(dump, &clocks);
    return dump_add_notice(dump, "The tasks' times contradict each other, so the roots may not be of the same run.");
}
