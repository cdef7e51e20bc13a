// Finds what a question is about, and blames its bad elements.
#include "src/diagnosis/nan/why_context.h"

#include "src/debugger/lookup.h"
#include "src/diagnosis/blame/follow.h"
#include "src/diagnosis/trace/operands.h"
#include "src/diagnosis/trace/run_trace.h"
#include "src/job/find.h"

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

// An infinity that a variable has held since before the first run is taken to be meant.
static gdbg_status *has_gone_bad(const struct why_context *why, const struct trace_value *version, bool *out) {
    *out = goes_bad_in_trace(version);
    if (*out || !version->bad || version->trace->dump || version->trace->first_run <= 1) return NULL;
    uint64_t first = why->debugger->driver.timeline.checkpoints.items[0].run;
    gdbg_tensor *at_first = NULL;
    TRY(replay_variable(why->debugger, first, version->variable, &at_first));
    *out = at_first && tensor_is_finite(version->trace->pool, at_first);
    return NULL;
}

static gdbg_status *blame_what_matters(const struct why_context *why, struct trace *trace, enum concern *out) {
    bool any = false;
    *out = CONCERN_INPUT;
    if (trace->next) TRY(blame_values(trace->next->inputs, (size_t)trace->next->input_count, &any));
    if (any) return NULL;
    *out = CONCERN_FETCH;
    TRY(blame_values(trace->fetches.items, trace->fetches.count, &any));
    if (any) return NULL;
    AUTO_FREE value_list variables = {0};
    for (size_t i = 0; i < trace->variables.count; i++) {
        bool is_spoiled = false;
        TRY(has_gone_bad(why, trace->variables.items[i], &is_spoiled));
        if (is_spoiled) TRY(VEC_PUSH(&variables, trace->variables.items[i]));
    }
    *out = variables.count ? CONCERN_VARIABLE : CONCERN_NONE;
    return blame_values(variables.items, variables.count, &any);
}

// What a step hid

static struct trace_step *find_hider(const struct trace *trace, const struct harm *harm) {
    size_t passed = 0;
    for (size_t i = 0; i < trace->steps.count; i++) {
        struct trace_step *step = trace->steps.items[i];
        if (step->node == harm->node && (trace->dump || step->run == trace->last_run) && passed++ == harm->occurrence)
            return step;
    }
    return NULL;
}

// Blames the bad elements of one input that the output's element was computed from, as far as shapes tell.
static gdbg_status *blame_operands(const struct trace_step *step, int input, struct element output, uint8_t kinds,
                                   uint8_t blame) {
    struct trace_value *value = step->inputs[input];
    const gdbg_tensor *result = value_tensor(output.value);
    enum op_family family = node_family(step->node);
    TRY(value_classify(value));
    if (!result || !value->elements) return blame_all(value, kinds, blame, output.value);
    size_t only = family == FAMILY_ELEMENTWISE ? operand_index(step, input, &result->shape, output.index) : NO_INDEX;
    if (only != NO_INDEX) {
        if (value->elements[only] & kinds) blame_element(value, only, blame, output.value);
        return NULL;
    }
    struct groups groups;
    if (family == FAMILY_OTHER || !groups_of(step, &groups) || !shape_equal(&value->tensor->shape, &groups.whole))
        return blame_all(value, kinds, blame, output.value);
    size_t group = group_of_output(&groups, result, output.index);
    for (size_t i = 0; i < value->tensor->count; i++) {
        if ((value->elements[i] & kinds) && group_of_input(&groups, i) == group)
            blame_element(value, i, blame, output.value);
    }
    return NULL;
}

// A test's first bad element says little of the others, so all are followed. Infinities may lie beside a mask's.
static gdbg_status *blame_hidden(struct harm *harm, struct trace *trace) {
    struct trace_step *step = find_hider(trace, harm);
    if (!step) return status_new(GDBG_INTERNAL, "'%s' did not run again", harm->node->name);
    harm->hider = step->outputs[harm->slot];
    static const uint8_t turns[][2] = {{BAD_NAN, BLAME_ANY}, {BAD_INF, BLAMED}};
    bool any = false;
    for (size_t turn = 0; turn < ARRAY_SIZE(turns) && !any; turn++) {
        uint8_t kinds = turns[turn][0] & harm->kinds, blame = turns[turn][1];
        for (int i = 0; i < step->input_count; i++) {
            struct trace_value *input = step->inputs[i];
            if (!input || !(input->bad & kinds)) continue;
            TRY(harm->kind == HARM_SKIPS
                    ? blame_all(input, kinds, blame, harm->hider)
                    : blame_operands(step, i, (struct element){harm->hider, harm->index}, kinds, blame));
            any |= input->blame != 0;
        }
    }
    return NULL;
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

static gdbg_status *blame_named(const struct why_context *why, struct trace *trace) {
    SCOPED(tensor_reference) reference = {0};
    TRY(tensor_reference_parse(trace->model, why->question->tensor, &reference));
    AUTO_FREE value_list all = {0};
    TRY(find_executions(why->debugger, trace, reference.name, &all));
    size_t begin = 0, end = all.count;
    if (why->question->number != ANY_EXECUTION) {
        TRY(lookup_number(why->question->number, all.count, &begin));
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

gdbg_status *blame_subject(struct why_context *why, struct trace *trace) {
    struct verdict *verdict = why->verdict;
    if (verdict->concern == CONCERN_HIDDEN) return blame_hidden(&verdict->search.harm, trace);
    if (!why->question->tensor) return blame_what_matters(why, trace, &verdict->concern);
    verdict->concern = CONCERN_TENSOR;
    return blame_named(why, trace);
}
