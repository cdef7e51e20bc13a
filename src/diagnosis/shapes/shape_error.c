#include "src/diagnosis/shapes/shape_error.h"

#include "src/debugger/moving.h"
#include "src/diagnosis/shapes/dimensions.h"
#include "src/diagnosis/trace/run_trace.h"

#include <inttypes.h>

enum { MOST_DESCRIBED = 3 };

struct suspect {
    struct dimension dimension;
    struct lineage lineage;
    size_t peers; // other feeds whose batch has its size
};

struct shape_search {
    struct debugger *debugger;
    struct odd_dimensions odd_dimensions;
    VEC(struct suspect) suspects;
    struct text findings;
    const struct node *origin;
};

static void shape_search_free(struct shape_search *search) {
    odd_dimensions_free(&search->odd_dimensions);
    free(search->suspects.items);
    text_free(&search->findings);
}

// Choosing

static size_t count_peers(const struct trace *trace, struct dimension batch) {
    size_t count = 0;
    for (size_t i = 0; i < trace->values.count; i++) {
        const struct trace_value *value = trace->values.items[i];
        bool is_feed = value->step && value->step->fed && value->shape && value->shape->rank;
        count += is_feed && value != batch.value && value->shape->dims[0] == dimension_size(batch);
    }
    return count;
}

static bool is_batch_of_feed(struct lineage lineage) {
    return lineage.first.axis == 0 && lineage.first.value->step && lineage.first.value->step->fed;
}

// Feeds whose batches differ are at fault themselves, wherever their axes have been moved.
static gdbg_status *find_suspects(struct shape_search *search, const struct trace *trace) {
    bool all_are_batches = true;
    for (size_t i = 0; i < search->odd_dimensions.list.count; i++) {
        struct odd_dimension odd = search->odd_dimensions.list.items[i];
        struct suspect suspect = {{trace->next->inputs[odd.input], odd.axis}};
        suspect.lineage = trace_dimension(suspect.dimension);
        if (is_batch_of_feed(suspect.lineage)) suspect.peers = count_peers(trace, suspect.lineage.first);
        all_are_batches &= is_batch_of_feed(suspect.lineage);
        TRY(VEC_PUSH(&search->suspects, suspect));
    }
    for (size_t i = 0; all_are_batches && search->suspects.count > 1 && i < search->suspects.count; i++) {
        struct lineage *lineage = &search->suspects.items[i].lineage;
        if (lineage->birth == BIRTH_MOVED) lineage->birth = BIRTH_BATCH;
    }
    return NULL;
}

// Of two feeds, the one that fewer others agree with, and else the second, as labels are.
static const struct suspect *most_suspect(const struct shape_search *search) {
    const struct suspect *best = search->suspects.items;
    for (const struct suspect *other = best + 1; other < search->suspects.items + search->suspects.count; other++) {
        bool both_are_batches = other->lineage.birth == BIRTH_BATCH && best->lineage.birth == BIRTH_BATCH;
        if (other->lineage.birth > best->lineage.birth || (both_are_batches && other->peers <= best->peers))
            best = other;
    }
    return best;
}

// Describing

static void describe_change(const struct trace_value *value, struct text *out) {
    const struct trace_step *step = value->step;
    text_printf(out, "'%s' (%s)", step->node->name, step->node->op->name);
    if (step->iteration >= 0) text_printf(out, " in iteration %" PRId64, step->iteration);
    size_t count = 0;
    for (int i = 0; i < step->input_count && count < MOST_DESCRIBED; i++) {
        const struct trace_value *input = step->inputs[i];
        bool is_shape = node_has(step->node, OP_TOLD_SHAPE) && i == node_traits(step->node)->shape_input;
        if (input && input->shape && !is_shape &&
            (i == 0 ? input->shape->rank > 0 : value_dtype(input) == value_dtype(value) && input->shape->rank))
            text_printf(out, "%s %s", count++ ? " and" : ", which turned", SHAPE_TEXT(input->shape));
    }
    text_printf(out, "%s %s", count ? " into" : ", which is", SHAPE_TEXT(value->shape));
}

static void describe_suspect(const struct suspect *suspect, bool exact, struct text *out) {
    const struct trace_value *input = suspect->dimension.value, *first = suspect->lineage.first.value;
    text_add(out, "\nThe ");
    if (exact || suspect->lineage.birth >= BIRTH_COMPUTED)
        text_printf(out, "%" PRId64 " in", dimension_size(suspect->dimension));
    else
        text_add(out, "shape");
    text_printf(out, " %s of '%s' ", SHAPE_TEXT(input->shape), input->name.node->name);
    if (first->injected) {
        text_add(out, "was injected");
    } else if (value_is_version(first)) {
        text_printf(out, "comes from the variable '%s', which is %s", first->name.node->name, SHAPE_TEXT(first->shape));
    } else if (!first->step) {
        text_printf(out, "comes from '%s'", first->name.node->name);
    } else if (first->step->fed && first == input) {
        text_add(out, "was fed");
    } else if (first->step->fed) {
        text_printf(out, "comes from '%s', which was fed %s", first->name.node->name, SHAPE_TEXT(first->shape));
    } else if (first == input && first->step->input_count == 0) {
        text_add(out, "is fixed in the graph");
    } else {
        text_add(out, first == input ? "is made by " : "comes from ");
        describe_change(first, out);
    }
    if (suspect->lineage.birth == BIRTH_INFERRED) text_add(out, ": its -1 took up what the other sizes left");
    if (suspect->lineage.birth == BIRTH_MOVED) {
        text_add(out, ". It was moved to that axis by ");
        describe_change(suspect->lineage.moved.value, out);
    }
    text_add(out, ".");
}

static gdbg_status *trace_shapes(const struct trace *trace, void *context) {
    struct shape_search *search = context;
    TRY(find_suspects(search, trace));
    const struct suspect *best = most_suspect(search);
    enum birth birth = best->lineage.birth;
    if (!search->odd_dimensions.exact && birth == BIRTH_FIXED) return NULL;
    search->origin = (birth == BIRTH_MOVED ? best->lineage.moved : best->lineage.first).value->name.node;
    describe_suspect(best, search->odd_dimensions.exact, &search->findings);
    for (size_t i = 0; search->odd_dimensions.exact && i < MIN(search->suspects.count, MOST_DESCRIBED); i++) {
        if (&search->suspects.items[i] != best) describe_suspect(&search->suspects.items[i], true, &search->findings);
    }
    return text_status(&search->findings);
}

static gdbg_status *study_error(struct shape_search *search, const gdbg_status *error) {
    struct debugger *debugger = search->debugger;
    AUTO(trace) trace = NULL;
    TRY(trace_next_step(debugger, &trace));
    const struct kernel_registry *registry = session_registry(debugger->session);
    if (trace->next) TRY(find_odd_dimensions(registry, trace->next, error->message, &search->odd_dimensions));
    bool is_too_far = false;
    if (search->odd_dimensions.list.count) TRY(study_failed_run(debugger, 0, trace_shapes, search, &is_too_far));
    if (is_too_far) text_add(&search->findings, "\n`gdbg why` with the same flags says where these shapes come from.");
    return NULL;
}

gdbg_status *explain_shape_error(struct debugger *debugger, gdbg_status *error) {
    if (error->code != GDBG_INVALID_ARGUMENT || error->details[STATUS_ORIGIN] || !stands_at_failed_node(debugger))
        return error;
    SCOPED(shape_search) search = {debugger};
    if (!status_ok(study_error(&search, error)) || !search.findings.size) return error; // it is worth telling as it is
    return status_detail(status_append(error, "%s", search.findings.data), STATUS_ORIGIN,
                         search.origin ? search.origin->name : NULL);
}
