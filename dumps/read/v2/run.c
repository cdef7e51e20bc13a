#include "dumps/read/v2/run.h"

#include "dumps/read/common/reading.h"
#include "dumps/read/v2/frames.h"
#include "dumps/read/v2/summary.h"
#include "proto/debug_event.fields.h"

#include <inttypes.h>

enum { DEFAULT_BUFFER_SIZE = 1000 }; // records that TensorFlow keeps of executions, and of traces

// What one process wrote. Its eager tensors and its devices have numbers of its own.
struct process {
    struct v2_opener *opener;
    const char *prefix;
    struct strmap tensors, devices; // their names, by the bytes of their numbers
    VEC(struct eager_execution) executions;
    size_t first_trace, trace_count; // among the entries
};

struct v2_opener {
    struct dump *dump;
    struct graphs graphs;
    struct process *processes;
    size_t process_count;
    VEC(struct recorded_op *) ops; // of the entries
    struct strmap device_names;
};

static void v2_opener_free(struct v2_opener *opener) {
    for (size_t i = 0; i < opener->process_count; i++) {
        strmap_free(&opener->processes[i].tensors);
        strmap_free(&opener->processes[i].devices);
        free(opener->processes[i].executions.items);
    }
    free(opener->ops.items);
    strmap_free(&opener->device_names);
    graphs_free(&opener->graphs);
}

static const char *name_of_number(const struct strmap *names, uint64_t number) {
    return strmap_get(names, (struct bytes){(const char *)&number, sizeof number});
}

static gdbg_status *give_name(struct v2_opener *opener, struct strmap *names, uint64_t number, const char *name) {
    const char *key = arena_copy(&opener->graphs.arena, &number, 1, sizeof number);
    TRY(ALLOCATED(key && name));
    return strmap_put(names, (struct bytes){key, sizeof number}, (void *)name);
}

static gdbg_status *keep_device_name(struct v2_opener *opener, struct bytes name, const char **out) {
    *out = strmap_get(&opener->device_names, name);
    if (*out) return NULL;
    TRY(ALLOCATED(*out = arena_string(&opener->dump->storage->arena, name)));
    return strmap_put(&opener->device_names, name, (void *)*out);
}

static gdbg_status *read_graph_event(void *context, const struct debug_event *event) {
    struct process *process = context;
    if (event->kind != DEBUG_EVENT_DEBUGGED_DEVICE) return graphs_add_event(&process->opener->graphs, event);
    struct fields fields;
    const char *name = NULL;
    TRY(fields_read(event->message, &fields));
    TRY(keep_device_name(process->opener, fields.strings[DEBUGGED_DEVICE_DEVICE_NAME], &name));
    return give_name(process->opener, &process->devices, fields.numbers[DEBUGGED_DEVICE_DEVICE_ID], name);
}

// The entry gets its node when the model is built.
static gdbg_status *add_entry(struct v2_opener *opener, struct recorded_op *op, const struct dump_entry *entry) {
    op->output_count = MAX(op->output_count, (size_t)entry->tensor.slot + 1);
    if (!op->device || !*op->device) op->device = entry->device;
    TRY(VEC_PUSH(&opener->ops, op));
    return VEC_PUSH(&opener->dump->entries, *entry);
}

// Traces

static gdbg_status *read_trace(void *context, const struct debug_event *event) {
    struct v2_opener *opener = context;
    if (event->kind != DEBUG_EVENT_GRAPH_EXECUTION_TRACE) return NULL;
    struct fields fields;
    struct recorded_graph *graph = NULL;
    struct recorded_op *op = NULL;
    TRY(fields_read(event->message, &fields));
    uint64_t slot = fields.numbers[GRAPH_EXECUTION_TRACE_OUTPUT_SLOT];
    if (slot >= MOST_DUMPED_SLOTS) return INVALID("no op has an output %" PRIu64, slot);
    TRY(graphs_find(&opener->graphs, fields.strings[GRAPH_EXECUTION_TRACE_TFDBG_CONTEXT_ID], &graph));
    TRY(graphs_find_op(&opener->graphs, graph, fields.strings[GRAPH_EXECUTION_TRACE_OP_NAME], &op));
    struct dump_entry entry = {.tensor.slot = (int)slot, .time = event->time};
    TRY(keep_device_name(opener, fields.strings[GRAPH_EXECUTION_TRACE_DEVICE_NAME], &entry.device));
    TRY(entry_from_event(&entry, fields.numbers[GRAPH_EXECUTION_TRACE_TENSOR_DEBUG_MODE],
                         fields.strings[GRAPH_EXECUTION_TRACE_TENSOR_PROTO], event, &opener->dump->storage->arena));
    return add_entry(opener, op, &entry);
}

// Eager executions

// A tensor that no op made, such as one from NumPy, gets a node of its own.
static gdbg_status *name_input(struct process *process, uint64_t id, const char **out) {
    *out = name_of_number(&process->tensors, id);
    if (*out) return NULL;
    struct recorded_op *source = NULL;
    TRY(graphs_add_eager_op(&process->opener->graphs, bytes_of("_tensor"), bytes_of(UNRECORDED_OP), &source));
    *out = source->name;
    return give_name(process->opener, &process->tensors, id, source->name);
}

static gdbg_status *read_inputs(struct process *process, struct bytes message, struct recorded_op *op) {
    AUTO_FREE number_list ids = {0};
    TRY(fields_list_numbers(message, EXECUTION_INPUT_TENSOR_IDS, &ids));
    TRY(ARENA_NEW(&process->opener->graphs.arena, op->inputs, ids.count));
    for (; op->input_count < ids.count; op->input_count++)
        TRY(name_input(process, ids.items[op->input_count], &op->inputs[op->input_count]));
    return NULL;
}

static gdbg_status *read_outputs(struct process *process, const struct debug_event *event, uint64_t mode,
                                 struct recorded_op *op) {
    struct v2_opener *opener = process->opener;
    AUTO_FREE number_list ids = {0}, devices = {0};
    AUTO_FREE bytes_list tensors = {0};
    TRY(fields_list_numbers(event->message, EXECUTION_OUTPUT_TENSOR_IDS, &ids));
    TRY(fields_list_numbers(event->message, EXECUTION_OUTPUT_TENSOR_DEVICE_IDS, &devices));
    TRY(fields_list_strings(event->message, EXECUTION_TENSOR_PROTOS, &tensors));
    for (size_t i = 0; i < MIN(ids.count, MOST_DUMPED_SLOTS); i++) {
        const char *device = i < devices.count ? name_of_number(&process->devices, devices.items[i]) : NULL;
        struct dump_entry entry = {.tensor.slot = (int)i, .device = device ? device : "", .time = event->time};
        struct bytes tensor = i < tensors.count ? tensors.items[i] : (struct bytes){0};
        TRY(entry_from_event(&entry, mode, tensor, event, &opener->dump->storage->arena));
        TRY(add_entry(opener, op, &entry));
        TRY(give_name(opener, &process->tensors, ids.items[i],
                      arena_printf(&opener->graphs.arena, "%s:%zu", op->name, i)));
    }
    return NULL;
}

static gdbg_status *read_execution(void *context, const struct debug_event *event) {
    struct process *process = context;
    struct graphs *graphs = &process->opener->graphs;
    if (event->kind != DEBUG_EVENT_EXECUTION) return NULL;
    struct fields fields;
    TRY(fields_read(event->message, &fields));
    struct recorded_graph *callee = strmap_get(&graphs->by_id, fields.strings[EXECUTION_GRAPH_ID]);
    if (callee && (!callee->name || !*callee->name || strchr(callee->name, ':'))) callee = NULL;
    struct bytes type = fields.strings[EXECUTION_OP_TYPE];
    struct recorded_op *op = NULL;
    TRY(graphs_add_eager_op(graphs, callee ? bytes_of(callee->name) : type,
                            callee ? bytes_of("StatefulPartitionedCall") : type, &op));
    TRY(stacks_find(&graphs->stacks, fields.strings[EXECUTION_CODE_LOCATION], &op->stack));
    TRY(read_inputs(process, event->message, op));
    TRY(read_outputs(process, event, fields.numbers[EXECUTION_TENSOR_DEBUG_MODE], op));
    if (callee) {
        op->callees[0] = callee;
        callee->arg_count = op->input_count;
        callee->result_count = MAX(callee->result_count, op->output_count);
    }
    return VEC_PUSH(&process->executions, (struct eager_execution){op, event->time});
}

// The run

// A call ends after its traces, so they go first among entries of one time.
static gdbg_status *read_tensors(struct process *process) {
    struct dump *dump = process->opener->dump;
    process->first_trace = dump->entries.count;
    TRY(events_read(dump, process->prefix, ".graph_execution_traces", read_trace, process->opener));
    process->trace_count = dump->entries.count - process->first_trace;
    return events_read(dump, process->prefix, ".execution", read_execution, process);
}

static gdbg_status *give_frames(const struct process *process) {
    struct v2_opener *opener = process->opener;
    if (!process->trace_count) return NULL;
    struct trace_series series = {opener->dump->entries.items + process->first_trace,
                                  opener->ops.items + process->first_trace, process->trace_count,
                                  process->executions.items, process->executions.count};
    return traces_give_frames(&opener->graphs, &series);
}

static gdbg_status *say_what_is_missing(const struct v2_opener *opener) {
    struct dump *dump = opener->dump;
    bool is_cut = false;
    for (size_t i = 0; i < opener->process_count; i++) {
        const struct process *process = &opener->processes[i];
        is_cut |= process->trace_count == DEFAULT_BUFFER_SIZE || process->executions.count == DEFAULT_BUFFER_SIZE;
    }
    if (is_cut) {
        TRY(dump_add_notice(dump,
                            "TensorFlow kept only its last %d records. With circular_buffer_size=-1 it keeps all.",
                            DEFAULT_BUFFER_SIZE));
    }
    if (!dump->entries.count)
        return dump_add_notice(dump, "No tensor was written. The program may have ended before it flushed its dump.");
    for (size_t i = 0; i < dump->entries.count; i++) {
        if (dump->entries.items[i].detail != DETAIL_NONE) return NULL;
    }
    return dump_add_notice(dump, "This dump does not tell of NaN or Inf. With tensor_debug_mode=\"FULL_HEALTH\" or "
                                 "\"FULL_TENSOR\" it would.");
}

gdbg_status *v2_run_open(const struct dump_run *run, struct dump **out) {
    AUTO(dump) dump = NULL;
    TRY(dump_new_for_run(run, NULL, &dump));
    SCOPED(v2_opener) opener = {dump};
    TRY(graphs_init(&opener.graphs, dump));
    TRY(ARENA_NEW(&opener.graphs.arena, opener.processes, run->part_count));
    opener.process_count = run->part_count;
    // One process may trace a graph that another runs.
    for (size_t i = 0; i < run->part_count; i++) {
        opener.processes[i] = (struct process){&opener, run->parts[i]};
        TRY(stacks_read(&opener.graphs.stacks, run->parts[i]));
        TRY(events_read(dump, run->parts[i], ".graphs", read_graph_event, &opener.processes[i]));
    }
    for (size_t i = 0; i < run->part_count; i++) TRY(read_tensors(&opener.processes[i]));
    TRY(status_prefix(graphs_build_model(&opener.graphs), "the graphs in %s", run->folder));
    for (size_t i = 0; i < opener.ops.count; i++) dump->entries.items[i].tensor.node = opener.ops.items[i]->node;
    for (size_t i = 0; i < run->part_count; i++) TRY(give_frames(&opener.processes[i]));
    TRY(dump_sort_entries(dump));
    TRY(dump_report_damage(dump));
    TRY(say_what_is_missing(&opener));
    *out = STEAL(dump);
    return NULL;
}
