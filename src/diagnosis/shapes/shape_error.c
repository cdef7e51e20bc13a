#include "src/diagnosis/shapes/shape_error.h"

#include "src/debugger/moving.h"
#include "src/diagnosis/shapes/dimensions.h"
#include "src/diagnosis/trace/run_trace.h"

#include <inttypes.h>

enum {
    MOST_DESCRIBED = 3,
    MOST_RUNS_REDONE = 100, // for a session that has kept no history
};

struct suspect {
    struct dimension dimension;
    struct lineage lineage;
    size_t peers; // other feeds whose batch has its size
};

struct study {
    struct debugger *debugger;
    struct misfits misfits;
    VEC(struct suspect) suspects;
    struct text findings;
    const struct node *origin;
};

static void study_free(struct study *study) {
    misfits_free(&study->misfits);
    free(study->suspects.items);
    text_free(&study->findings);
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
static gdbg_status *find_suspects(struct study *study, const struct trace *trace) {
    bool all_are_batches = true;
    for (size_t i = 0; i < study->misfits.list.count; i++) {
        struct misfit misfit = study->misfits.list.items[i];
        struct suspect suspect = {{trace->next->inputs[misfit.input], misfit.axis}};
        suspect.lineage = trace_dimension(suspect.dimension);
        if (is_batch_of_feed(suspect.lineage)) suspect.peers = count_peers(trace, suspect.lineage.first);
        all_are_batches &= is_batch_of_feed(suspect.lineage);
        TRY(VEC_PUSH(&study->suspects, suspect));
    }
    for (size_t i = 0; all_are_batches && study->suspects.count > 1 && i < study->suspects.count; i++) {
        struct lineage *lineage = &study->suspects.items[i].lineage;
        if (lineage->birth == BIRTH_MOVED) lineage->birth = BIRTH_BATCH;
    }
    return NULL;
}

// Of two feeds, the one that fewer others agree with, and else the second, as labels are.
static const struct suspect *most_suspect(const struct study *study) {
    const struct suspect *best = study->suspects.items;
    for (const struct suspect *other = best + 1; other < study->suspects.items + study->suspects.count; other++) {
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
        if (input && input->shape &&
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

static gdbg_status *trace_shapes(struct driver *driver, void *context) {
    struct study *study = context;
    struct mark origin = past_origin(driver);
    const struct node *failed = driver->at.node;
    bool on_runner = driver->at.thread != MAIN_THREAD; // whose run may have begun during an earlier one of ours
    TRY(replay_recover_history(study->debugger));
    AUTO(trace) trace = NULL;
    TRY(replay_trace(study->debugger, origin, origin.run - (on_runner && origin.run > 1), origin.run, &trace));
    if (!trace->next || trace->next->node != failed) return NULL;
    TRY(find_suspects(study, trace));
    const struct suspect *best = most_suspect(study);
    enum birth birth = best->lineage.birth;
    if (!study->misfits.exact && birth == BIRTH_FIXED) return NULL;
    study->origin = (birth == BIRTH_MOVED ? best->lineage.moved : best->lineage.first).value->name.node;
    describe_suspect(best, study->misfits.exact, &study->findings);
    for (size_t i = 0; study->misfits.exact && i < MIN(study->suspects.count, MOST_DESCRIBED); i++) {
        if (&study->suspects.items[i] != best) describe_suspect(&study->suspects.items[i], true, &study->findings);
    }
    return text_status(&study->findings);
}

static gdbg_status *study_error(struct study *study, const gdbg_status *error) {
    struct debugger *debugger = study->debugger;
    const struct driver *driver = &debugger->driver;
    AUTO(trace) trace = NULL;
    TRY(trace_next_step(debugger, &trace));
    const struct kernel_registry *registry = session_registry(debugger->session);
    if (trace->next) TRY(find_misfits(registry, trace->next, error->message, &study->misfits));
    if (!study->misfits.list.count || (driver->timeline.forgets && !debugger->prologue.before)) return NULL;
    if (!driver->timeline.forgets || driver->at.run <= MOST_RUNS_REDONE)
        return debugger_side_trip(debugger, trace_shapes, study);
    text_add(&study->findings, "\n`gdbg why` with the same flags says where these shapes come from.");
    return NULL;
}

gdbg_status *explain_shape_error(struct debugger *debugger, gdbg_status *error) {
    const struct driver *driver = &debugger->driver;
    if (error->code != GDBG_INVALID_ARGUMENT || error->details[STATUS_ORIGIN] || driver->phase != PHASE_FAILED ||
        !driver->at.node || run_next_node(driver_current_run(driver)) != driver->at.node)
        return error;
    SCOPED(study) study = {debugger};
    if (!status_ok(study_error(&study, error)) || !study.findings.size) return error; // it is worth telling as it is
    return status_detail(status_append(error, "%s", study.findings.data), STATUS_ORIGIN,
                         study.origin ? study.origin->name : NULL);
}
