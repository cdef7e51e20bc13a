#include "src/reduce/fault.h"

#include "src/debugger/running.h"
#include "src/diagnosis/errors/run_error.h"
#include "src/diagnosis/nan/hunt.h"

#include <ctype.h>
#include <math.h>

void program_fault_free(struct program_fault *fault) {
    status_free(fault->failure);
    text_free(&fault->words);
    *fault = (struct program_fault){0};
}

// Finding one

struct trace_value *first_nan_on_path(const struct verdict *verdict) {
    for (size_t i = 0; i < verdict->path.count; i++) {
        if (verdict->path.items[i]->bad & BAD_NAN) return verdict->path.items[i];
    }
    return NULL;
}

static gdbg_status *note_failure(const struct debugger *debugger, struct program_fault *out) {
    out->kind = FAULT_FAILURE;
    out->run = debugger->driver.at.run;
    out->node = debugger->driver.at.node;
    text_add(&out->words, out->failure->message);
    return text_status(&out->words);
}

static gdbg_status *note_bad_value(const struct verdict *verdict, struct program_fault *out) {
    const struct trace_value *origin = verdict->origins.items[0], *nan = first_nan_on_path(verdict);
    const struct trace_step *step = origin->step;
    out->kind = verdict->concern == CONCERN_HIDDEN ? FAULT_HIDDEN : FAULT_BAD_VALUE;
    out->run = verdict->run;
    out->node = value_maker(origin);
    out->hider = out->kind == FAULT_HIDDEN ? verdict->search.harm.node : NULL;
    out->is_given = !step || step->fed || !step->input_count || origin->injected || origin->delivery.lineage ||
                    node_family(step->node) == FAMILY_TAKE || node_family(step->node) == FAMILY_COPY;
    out->has_nan = nan != NULL;
    bool is_mask = nan && origin->bad == BAD_NEG_INF && NODE_COMPUTES(value_maker(nan), MATH_SOFTMAX, MATH_LOG_SOFTMAX);
    out->needs_nan = nan && nan != origin && (out->is_given || is_mask);
    text_add(&out->words, text_string(&verdict->cause.words));
    return text_status(&out->words);
}

gdbg_status *fault_find(struct debugger *debugger, struct verdict *verdict, struct program_fault *out) {
    SCOPED(data_pass) pass = {0};
    TRY(debugger_hunt(debugger, &pass, &out->failure));
    if (out->failure) {
        SCOPED(error_place) place = {0};
        out->failure = explain_run_error(debugger, out->failure, &place);
        TRY(note_failure(debugger, out));
    }
    TRY(debugger_why(debugger, &(struct question){.number = ANY_EXECUTION, .of_all_runs = true}, verdict));
    if (!verdict->origins.count) return NULL;
    if (!out->failure) return note_bad_value(verdict, out);
    if (verdict->concern == CONCERN_INPUT && !out->failure->details[STATUS_ORIGIN])
        out->origin = value_maker(verdict->origins.items[0]);
    return NULL;
}

gdbg_status *fault_find_failure(struct debugger *debugger, struct program_fault *out) {
    int64_t times = (int64_t)debugger_planned_runs(debugger);
    gdbg_status *error = debugger_run(debugger, &(struct run_order){.times = times, .unwatched = true});
    if (error && debugger->stop != STOP_FAILED) return error;
    out->failure = error;
    if (debugger->stop == STOP_INTERRUPTED) return status_new(GDBG_CANCELLED, "interrupted");
    return error ? note_failure(debugger, out) : NULL;
}

// Comparing words

// The length of an index or a shape, as in "[2,0,:]", or of a row's number, at the start of `text`; or 0.
static size_t position_length(const char *text) {
    size_t word = strncmp(text, "row ", strlen("row ")) == 0 ? strlen("row ") : *text == '[';
    size_t digits = word ? strspn(text + word, *text == '[' ? "0123456789,?:" : "0123456789") : 0;
    if (*text == '[') return text[word + digits] == ']' ? word + digits + 1 : 0;
    return digits ? word + digits : 0;
}

// Numbers may differ as far as the order of a sum makes them. With `stop`, only what comes before that counts.
static bool words_match(const char *a, const char *b, char stop) {
    while (*a && *b && *a != stop && *b != stop) {
        if (position_length(a) && position_length(b)) {
            a += position_length(a);
            b += position_length(b);
        } else if (isdigit((unsigned char)*a) && isdigit((unsigned char)*b)) {
            char *a_end = NULL, *b_end = NULL;
            double x = strtod(a, &a_end), y = strtod(b, &b_end);
            if (x != y && !(fabs(x - y) <= 1e-5 * x)) return false;
            a = a_end;
            b = b_end;
        } else if (*a++ != *b++) {
            return false;
        }
    }
    return (!*a || *a == stop) && (!*b || *b == stop);
}

static bool ops_match(const struct node *a, const struct node *b) { return a && b ? op_equal(a->op, b->op) : a == b; }

bool fault_resembles(const struct program_fault *whole, const struct program_fault *part) {
    if (whole->kind != part->kind || whole->kind == FAULT_NONE) return false;
    if (whole->kind == FAULT_FAILURE) {
        return whole->failure->code == part->failure->code && ops_match(whole->node, part->node) &&
               words_match(text_string(&whole->words), text_string(&part->words), '\n');
    }
    return (whole->is_given ? part->is_given : ops_match(whole->node, part->node)) &&
           ops_match(whole->hider, part->hider) && (part->has_nan || !whole->needs_nan);
}

bool fault_equals(const struct program_fault *whole, const struct program_fault *part) {
    return fault_resembles(whole, part) && ops_match(whole->node, part->node) &&
           ops_match(whole->origin, part->origin) && strcmp(whole->node->name, part->node->name) == 0 &&
           words_match(text_string(&whole->words), text_string(&part->words), '\0');
}
