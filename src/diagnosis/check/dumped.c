// Measures the run that a dump holds.
#include "src/diagnosis/check/sources.h"

#include "base/interrupt.h"
#include "runtime/graph/gradients.h"
#include "src/diagnosis/check/non_finite.h"
#include "src/diagnosis/trace/dump_trace.h"

// The tensors that have been read, so that a large dump is never in memory all at once.
static void let_go(struct trace_value *value) {
    if (value && value->entry) tensor_release(STEAL(value->tensor));
}

static gdbg_status *checkup_step(struct checkup *checkup, const struct trace_step *step) {
    const struct node *node = step->node;
    const struct flow *flow = network_flow(&checkup->network);
    checkup->report->has_gradients |= node_is_gradient(node);
    if ((size_t)node->id >= flow->model->nodes.count || flow->model->nodes.items[node->id] != node) return NULL;
    if ((checkup->watches[true][node->id] & WATCH_BEFORE) && !step->fed) {
        gdbg_tensor *inputs[SEEN_INPUTS] = {0};
        for (int i = 0; i < MIN(step->input_count, SEEN_INPUTS); i++)
            inputs[i] = step->inputs[i] ? value_tensor(step->inputs[i]) : NULL;
        TRY(checkup_inputs(checkup, node, inputs));
        for (int i = 0; i < MIN(step->input_count, SEEN_INPUTS); i++) let_go(step->inputs[i]);
    }
    for (int slot = 0; slot < node->output_count; slot++) {
        tensor_id id = flow_id(flow, (struct edge){node, slot});
        struct trace_value *value = step->outputs[slot];
        // A step is listed once for each of its outputs.
        if (!value || value->kept || !checkup_wants(checkup, id)) continue;
        value->kept = true;
        checkup->report->unread_count += !value_tensor(value);
        TRY(checkup_output(checkup, id, value_tensor(value), step->iteration));
        let_go(value);
    }
    return NULL;
}

// All their nodes, since a dump may leave out any, and has no record of those without outputs.
static gdbg_status *include_recorded_graphs(const struct dump *dump, bool **out) {
    TRY(NEW(*out, dump->model->nodes.count));
    for (size_t i = 0; i < dump->entries.count; i++) {
        const struct node *node = dump->entries.items[i].tensor.node;
        if ((*out)[node->id]) continue;
        for (size_t other = 0; other < node->graph->nodes.count; other++)
            (*out)[node->graph->nodes.items[other]->id] = true;
    }
    return NULL;
}

gdbg_status *checkup_dump(struct checkup *checkup, struct debugger *debugger) {
    const struct dump *dump = NULL;
    struct check_report *report = checkup->report;
    TRY(debugger_dump(debugger, &dump));
    report->is_of_dump = true;
    AUTO(trace) trace = NULL;
    TRY(dump_trace(dump, &trace));
    AUTO_FREE bool *included = NULL;
    TRY(include_recorded_graphs(dump, &included));
    AUTO_FREE edge_list feeds = {0};
    for (size_t i = 0; i < dump->entries.count; i++) {
        const struct dump_entry *entry = &dump->entries.items[i];
        bool is_fed = entry->fed || node_is_placeholder(entry->tensor.node);
        if (is_fed && dump_entry_count(entry) != 1) TRY(VEC_PUSH(&feeds, entry->tensor));
    }
    TRY(network_init(&checkup->network, dump->model, included, &feeds, &dump->fetches));
    TRY(checkup_init(checkup));
    TRY(checkup_begin_run(checkup, MAX(dump->run, 1), true));
    bool any_is_bad = false;
    for (size_t i = 0; i < trace->values.count; i++) any_is_bad |= trace->values.items[i]->bad != 0;
    for (size_t i = 0; i < trace->steps.count; i++) {
        TRY(interrupt_check());
        TRY(checkup_step(checkup, trace->steps.items[i]));
    }
    for (size_t i = 0; i < checkup->network.layers.count; i++)
        report->unread_count += !checkup->records[checkup->network.layers.items[i]].run;
    TRY(checkup_end_run(checkup));
    bool is_clear = false;
    if (any_is_bad) TRY(find_harm(debugger, false, report, &is_clear));
    report->runs_with_non_finite = any_is_bad;
    report->runs_cleared = is_clear;
    return NULL;
}
