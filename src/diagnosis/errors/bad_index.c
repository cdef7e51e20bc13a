#include "src/diagnosis/errors/bad_index.h"

#include "base/number.h"
#include "runtime/graph/names.h"
#include "runtime/tensor/convert.h"
#include "src/diagnosis/nan/trail.h"
#include "src/diagnosis/trace/probe.h"
#include "src/diagnosis/trace/run_trace.h"

#include <inttypes.h>

struct index_search {
    struct debugger *debugger;
    int input;
    size_t index; // of the element that the op refuses, or NO_INDEX
    struct text findings;
    const struct node *origin;
    struct data_source *source;
    bool ends_at_queue;
};

static void index_search_free(struct index_search *search) { text_free(&search->findings); }

// Finding the element

// Whether the op accepts an input with only its first `kept` elements, and zeros after them.
static gdbg_status *accepts_first(struct probe *probe, int input, size_t kept, bool *out) {
    gdbg_tensor **slot = &probe_inputs(probe)[input];
    AUTO(gdbg_tensor) original = tensor_retain(*slot);
    TRY(tensor_unshare(slot));
    memory_clear(tensor_element(*slot, kept), (original->count - kept) * dtype_size(original->dtype));
    *out = probe_run(probe) != NULL;
    tensor_replace(slot, STEAL(original));
    return NULL;
}

// A shape or an axis is an integer too, but a message about an index names its value.
static bool is_named(const char *message, int64_t value) {
    char digits[NUMBER_SIZE];
    size_t size = (size_t)snprintf(digits, sizeof digits, "%" PRId64, value);
    for (const char *at = message; (at = strstr(at, digits)); at++) {
        if ((at == message || at[-1] == ' ') && !strchr("0123456789", at[size] ? at[size] : ' ')) return true;
    }
    return false;
}

// A lone constant is an axis or a size, or else an index that needs no tracing.
static bool may_hold_indices(const struct trace_step *step, int input) {
    const gdbg_tensor *tensor = step->inputs[input]->tensor;
    const struct node *maker = value_source(step->inputs[input])->name.node;
    bool is_shape = node_has(step->node, OP_TOLD_SHAPE) && input == node_traits(step->node)->shape_input;
    bool is_setting = tensor->count == 1 && node_flow(maker) == FLOW_CONSTANT;
    return dtype_is_integer(tensor->dtype) && tensor->count && !is_shape && !is_setting &&
           input != node_axes_input(step->node);
}

static gdbg_status *find_refused(struct index_search *search, const struct trace_step *step, const char *message) {
    AUTO(probe) probe = NULL;
    TRY(probe_new(session_registry(search->debugger->session), step, (struct probe_options){0}, &probe));
    for (int input = 0; probe && input < step->input_count && search->index == NO_INDEX; input++) {
        const gdbg_tensor *tensor = step->inputs[input]->tensor;
        bool accepted = false;
        if (may_hold_indices(step, input)) TRY(accepts_first(probe, input, 0, &accepted));
        if (!accepted) continue;
        size_t good = 0;
        for (size_t bad = tensor->count; bad - good > 1;) {
            size_t middle = good + (bad - good) / 2;
            TRY(accepts_first(probe, input, middle, &accepted));
            *(accepted ? &good : &bad) = middle;
        }
        search->input = input;
        if (is_named(message, tensor_int_at(tensor, good))) search->index = good;
    }
    return NULL;
}

// Following it

static void write_element(struct element element, struct text *out) {
    const gdbg_tensor *tensor = value_tensor(element.value);
    if (value_is_version(element.value))
        text_add(out, element.value->name.node->name);
    else
        text_add_edge_name(out, element.value->name);
    if (!tensor || element.index >= tensor->count) return;
    struct shape at = shape_coordinates(&tensor->shape, element.index);
    text_printf(out, "%s = ", at.rank ? SHAPE_TEXT(&at) : "");
    if (tensor->dtype == DT_STRING)
        text_printf(out, "\"%.*s\"", BYTES_ARGS(((const struct bytes *)tensor->data)[element.index]));
    else if (dtype_is_integer(tensor->dtype))
        text_printf(out, "%" PRId64, tensor_int_at(tensor, element.index));
    else
        text_add(out, NUMBER_BRIEF(number_at(element)));
}

static void write_clue(const char *lead_in, const struct clue *clue, struct text *out) {
    const struct trace_value *value = clue->element.value;
    text_add(out, lead_in);
    write_element(clue->element, out);
    text_printf(out, " (%s)",
                value_is_version(value)           ? "variable"
                : value->step && value->step->fed ? "fed"
                                                  : value->name.node->op->name);
    if (clue->remark) text_printf(out, ": %s", clue->remark);
    text_add(out, ".");
}

// The first op that did more than pass the number on.
static const struct clue *maker_of(const struct trail *trail) {
    const struct clue *clue = trail->clues.items, *last = clue + trail->clues.count - 1;
    for (; clue < last && number_at(clue[1].element) == number_at(clue->element); clue++) {
        const struct node *node = clue->element.value->name.node;
        if (node_family(node) != FAMILY_ELEMENTWISE && !node_has(node, OP_SELECTS)) break;
    }
    return clue;
}

static gdbg_status *follow_index(const struct trace *trace, void *context) {
    struct index_search *search = context;
    struct element refused = {trace->next->inputs[search->input], search->index};
    SCOPED(trail) trail = {session_registry(search->debugger->session)};
    TRY(trail_follow(&trail, refused, number_at(refused) < 0 ? TRAIT_NEGATIVE : TRAIT_LARGE));
    search->ends_at_queue = trail.ends_at_queue;
    text_truncate(&search->findings, 0);
    if (!trail.clues.count) return NULL;
    const struct clue *maker = maker_of(&trail), *last = &trail.clues.items[trail.clues.count - 1];
    search->origin = maker->element.value->name.node;
    write_clue("\nIt comes from ", maker, &search->findings);
    if (last != maker) write_clue("\nThat goes back to ", last, &search->findings);
    struct data_source source = {0};
    data_source_find(&search->debugger->driver, last->element, &source);
    SCOPED(text) place = {0};
    data_source_write(&source, &place);
    if (place.size) text_printf(&search->findings, " See %s.", place.data);
    *search->source = source;
    search->source->record = (struct bytes){0};
    return text_status(&search->findings);
}

static gdbg_status *search_for_origin(struct index_search *search, const gdbg_status *error) {
    enum { MOST_EARLIER_RUNS = 1000 };
    AUTO(trace) trace = NULL;
    TRY(trace_next_step(search->debugger, &trace));
    if (trace->next) TRY(find_refused(search, trace->next, error->message));
    if (search->index == NO_INDEX) return NULL;
    uint64_t most = MIN(search->debugger->driver.at.run, MOST_EARLIER_RUNS);
    bool is_too_far = false;
    for (uint64_t earlier = 0;; earlier = 4 * earlier + 4) {
        TRY(study_failed_run(search->debugger, earlier, follow_index, search, &is_too_far));
        if (!search->ends_at_queue || earlier >= most) break;
    }
    if (is_too_far) text_add(&search->findings, "\n`gdbg why` with the same flags says where that number comes from.");
    return NULL;
}

gdbg_status *explain_bad_index(struct debugger *debugger, gdbg_status *error, struct data_source *source) {
    bool may_be_index = error->code == GDBG_INVALID_ARGUMENT || error->code == GDBG_OUT_OF_RANGE;
    if (!may_be_index || error->details[STATUS_ORIGIN] || !stands_at_failed_node(debugger)) return error;
    SCOPED(index_search) search = {debugger, .index = NO_INDEX, .source = source};
    if (!status_ok(search_for_origin(&search, error)) || !search.findings.size) return error;
    return status_detail(status_append(error, "%s", search.findings.data), STATUS_ORIGIN,
                         search.origin ? search.origin->name : NULL);
}
