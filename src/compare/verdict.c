// Whether finding no difference means that there is none.
#include "runtime/graph/names.h"
#include "src/compare/comparison.h"

#include "runtime/graph/node_traits.h"

#include <inttypes.h>
#include <stdarg.h>

enum { MOST_REASONS = 6 };

struct ending ending_of_dump(const struct dump *dump) {
    bool abandoned = dump->error && strcmp(dump->error, DUMP_LEFT_UNFINISHED) == 0;
    return (struct ending){&dump->fetches, abandoned ? NULL : dump->error, abandoned || !dump->finished};
}

void comparison_fall_short(struct comparison *comparison, const char *format, ...) {
    struct shortfall *shortfall = &comparison->shortfall;
    if (shortfall->count++ >= MOST_REASONS) return;
    if (shortfall->reasons.size) text_add(&shortfall->reasons, "\n");
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&shortfall->reasons, format, arguments);
    va_end(arguments);
}

struct judge {
    struct comparison *comparison;
    char when[32]; // "In run 3, " if there are several
};

static void check_ending(const struct judge *judge, int side, const struct ending *ending) {
    if (ending->error) {
        judge->comparison->shortfall.run_failed = true;
        comparison_fall_short(judge->comparison, "%s%c failed: %.*s", judge->when, 'A' + side,
                              (int)strcspn(ending->error, "\n"), ending->error);
    } else if (ending->unfinished) {
        comparison_fall_short(judge->comparison, "%s%c did not finish.", judge->when, 'A' + side);
    }
}

// Why a pair says too little about its tensor, or NULL.
static const char *weakness_of(const struct pair *pair) {
    if (!pair->tensors[SIDE_B].node) return "is only in A";
    if (pair->difference.by == LIKENESS_UNKNOWN) return "has no value in a dump";
    return pair->difference.by == LIKENESS_SUMMARIES ? "has only a summary in a dump" : NULL;
}

// The tensor that a call or an Identity hands on, or else no tensor.
static struct edge source_of(struct edge tensor) {
    const struct node *node = tensor.node;
    if (node->defect) return (struct edge){0};
    if (node_flow(node) == FLOW_IDENTITY) return node->inputs[0];
    bool is_call = node_flow(node) == FLOW_CALL;
    struct bytes name = is_call ? attr_string(node, node_traits(node)->functions[0]) : bytes_of(node->op->name);
    const struct graph *callee = model_function(node->graph->model, name);
    return callee && (size_t)tensor.slot < callee->results.count ? callee->results.items[tensor.slot]
                                                                 : (struct edge){0};
}

// Debugger V2 records what a function computes, and neither the call nor what was fetched.
static gdbg_status *find_recorded_source(struct comparison *comparison, struct edge tensor,
                                         struct paired_executions *out) {
    enum { MOST_HOPS = 64 };
    for (int hops = 0; hops < MOST_HOPS && !out->first && (tensor = source_of(tensor)).node; hops++)
        TRY(comparison_find(comparison, tensor, out));
    return NULL;
}

static gdbg_status *check_fetch(const struct judge *judge, struct edge fetch, int side, bool looks_inside) {
    struct comparison *comparison = judge->comparison;
    struct paired_executions found = {0};
    TRY(comparison_find(comparison, fetch, &found));
    if (side == SIDE_B && found.first && edge_list_has(&comparison->fetches, found.first->tensors[SIDE_A])) return NULL;
    TRY(VEC_PUSH(&comparison->fetches, fetch));
    if (looks_inside) TRY(find_recorded_source(comparison, fetch, &found));
    const char *weakness = found.first      ? weakness_of(found.first)
                           : side == SIDE_A ? "has no value in A"
                                            : "is only in B";
    if (!found.first && dtype_kind(edge_dtype(fetch)) == KIND_OPAQUE) weakness = "is a handle or a variant";
    if (!weakness && found.first->fed && comparison->repeated) weakness = "was taken from the dump, not computed";
    if (weakness)
        comparison_fall_short(comparison, "%sthe fetch %s%s %s.", judge->when, EDGE_ARGS(fetch), weakness);
    else
        comparison->fetches_with_nan += found.first->difference.both_nan;
    return NULL;
}

// With nothing fetched, any tensor may be the one that matters.
static void check_everything(const struct judge *judge) {
    struct comparison *comparison = judge->comparison;
    size_t count = comparison->only_in_b.count;
    for (size_t i = 0; i < comparison->pairs.count; i++) count += weakness_of(&comparison->pairs.items[i]) != NULL;
    if (!count) return;
    comparison_fall_short(comparison,
                          "%sno fetch is known, so every tensor counts, and %zu lack%s a partner or a value.",
                          judge->when, count, count == 1 ? "s" : "");
}

static gdbg_status *check_passes(const struct judge *judge) {
    struct comparison *comparison = judge->comparison;
    for (size_t i = 0; i < comparison->pairs.count; i++) {
        const struct pair *pair = &comparison->pairs.items[i];
        if (pair->iteration < 0) continue;
        struct paired_executions found = {0};
        struct edge tensor = pair->tensors[SIDE_A];
        TRY(comparison_find(comparison, tensor, &found));
        if (!found.counts[SIDE_B] || found.counts[SIDE_A] == found.counts[SIDE_B]) continue;
        comparison_fall_short(comparison, "%sa loop computed %s%s %zu time%s in A and %zu in B.", judge->when,
                              EDGE_ARGS(tensor), found.counts[SIDE_A], found.counts[SIDE_A] == 1 ? "" : "s",
                              found.counts[SIDE_B]);
        break;
    }
    return NULL;
}

gdbg_status *comparison_judge(struct comparison *comparison, const struct ending endings[2]) {
    struct judge judge = {comparison};
    if (comparison->run) snprintf(judge.when, sizeof judge.when, "in run %" PRIu64 ", ", comparison->run);
    for (int side = SIDE_A; side <= SIDE_B; side++) check_ending(&judge, side, &endings[side]);
    for (int side = SIDE_A; side <= SIDE_B; side++) {
        const edge_list *fetches = endings[side].fetches;
        bool looks_inside = side == SIDE_B && comparison->repeated && !endings[SIDE_A].fetches->count;
        for (size_t i = 0; i < fetches->count; i++) TRY(check_fetch(&judge, fetches->items[i], side, looks_inside));
    }
    if (comparison->fetches.count)
        TRY(check_passes(&judge));
    else
        check_everything(&judge);
    return text_status(&comparison->shortfall.reasons);
}

enum diff_verdict comparison_verdict(const struct comparison *comparison) {
    if (comparison_first(comparison)) return VERDICT_DIFFER;
    if (comparison->shortfall.run_failed) return VERDICT_FAILED;
    return comparison->shortfall.count ? VERDICT_INCOMPLETE : VERDICT_AGREE;
}
