// Finds what a question is about, and blames its bad elements.
#include "src/diagnosis/inquiry.h"

#include "src/debugger/find.h"
#include "src/debugger/lookup.h"
#include "src/diagnosis/follow.h"

// Beside a NaN, an infinity may well be meant: a tensor of masked scores, say.
static gdbg_status *blame_values(struct trace_value *const *values, size_t count, bool *any) {
    uint8_t kinds = 0;
    for (size_t i = 0; i < count; i++) kinds |= values[i] ? values[i]->bad : 0;
    for (size_t i = 0; i < count; i++) {
        if (!values[i]) continue;
        TRY(blame_all(values[i], BAD_NAN, BLAME_ANY, NULL));
        TRY(blame_all(values[i], BAD_INF, kinds & BAD_NAN ? BLAMED : BLAME_ANY, NULL));
    }
    *any = kinds != 0;
    return NULL;
}

// With no tensor named

// An infinity that a variable has held all along is taken to be meant.
static bool has_gone_bad(const struct trace_value *version) {
    if (version->bad & BAD_NAN) return true;
    if (!version->bad || !version->step) return false;
    while (version && version->step && version->updated_input >= 0) {
        const struct trace_value *before = version->step->inputs[version->updated_input];
        version = before ? before->version : NULL;
    }
    return !version || version->step || !version->bad;
}

static gdbg_status *blame_what_matters(struct trace *trace, enum concern *out) {
    bool any = false;
    *out = CONCERN_INPUT;
    if (trace->next) TRY(blame_values(trace->next->inputs, (size_t)trace->next->input_count, &any));
    if (any) return NULL;
    *out = CONCERN_FETCH;
    TRY(blame_values(trace->fetches.items, trace->fetches.count, &any));
    if (any) return NULL;
    AUTO_FREE value_list variables = {0};
    for (size_t i = 0; i < trace->variables.count; i++) {
        if (has_gone_bad(trace->variables.items[i])) TRY(VEC_PUSH(&variables, trace->variables.items[i]));
    }
    *out = variables.count ? CONCERN_VARIABLE : CONCERN_NONE;
    return blame_values(variables.items, variables.count, &any);
}

// A named tensor

static gdbg_status *find_executions(struct debugger *debugger, const struct trace *trace, const char *name,
                                    value_list *out) {
    AUTO_FREE node_list nodes = {0};
    int slot = 0;
    TRY(find_nodes(trace->model, name, &nodes, &slot));
    debugger_prefer_current_function(debugger, name, &nodes);
    for (size_t i = 0; i < trace->variables.count; i++) {
        struct trace_value *version = trace->variables.items[i];
        if (slot <= 0 && version->name.node == nodes.items[0]) return VEC_PUSH(out, version);
    }
    for (size_t i = 0; i < trace->values.count; i++) {
        struct trace_value *value = trace->values.items[i];
        bool computed =
            value->step && value->step->run == trace->last_run && !value->guessed && !value_is_version(value);
        if (computed && value->name.slot == MAX(slot, 0) && node_list_has(&nodes, value->name.node))
            TRY(VEC_PUSH(out, value));
    }
    return out->count ? NULL : lookup_explain_absence(debugger, name, nodes.items[0], MAX(slot, 0));
}

// The slice is taken of the elements' own positions.
static gdbg_status *blame_slice(struct trace_value *value, const char *slice, bool *any) {
    TRY(value_classify(value));
    if (!value->elements) {
        return status_new(GDBG_FAILED_PRECONDITION, "only a summary of '%s' was kept, so it cannot be sliced",
                          value->name.node->name);
    }
    AUTO(gdbg_tensor) positions = NULL;
    AUTO(gdbg_tensor) chosen = NULL;
    TRY(tensor_new(DT_INT64, &value->tensor->shape, &positions));
    for (size_t i = 0; i < positions->count; i++) ((int64_t *)positions->data)[i] = (int64_t)i;
    TRY(expr_slice(positions, slice, &chosen));
    for (size_t i = 0; i < chosen->count; i++) {
        size_t index = (size_t)((const int64_t *)chosen->data)[i];
        if (value->elements[index]) blame_element(value, index, BLAME_ANY, NULL);
    }
    *any = value->blame != 0;
    return NULL;
}

static gdbg_status *blame_named(const struct inquiry *inquiry, struct trace *trace) {
    SCOPED(tensor_reference) reference = {0};
    TRY(tensor_reference_parse(inquiry->question->tensor, &reference));
    AUTO_FREE value_list all = {0};
    TRY(find_executions(inquiry->debugger, trace, reference.name, &all));
    size_t begin = 0, end = all.count;
    if (inquiry->question->number != ANY_EXECUTION) {
        TRY(lookup_number(inquiry->question->number, all.count, &begin));
        end = begin + 1;
    }
    bool any = false;
    for (size_t i = begin; i < MIN(end, all.count) && !any; i++) {
        if (all.items[i]->bad)
            TRY(reference.slice ? blame_slice(all.items[i], reference.slice, &any)
                                : blame_values(&all.items[i], 1, &any));
    }
    return NULL;
}

gdbg_status *blame_subject(struct inquiry *inquiry, struct trace *trace) {
    if (!inquiry->question->tensor) return blame_what_matters(trace, &inquiry->verdict->concern);
    inquiry->verdict->concern = CONCERN_TENSOR;
    return blame_named(inquiry, trace);
}
