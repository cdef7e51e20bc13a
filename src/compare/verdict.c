// Whether finding no difference means that there is none.
#include "runtime/graph/names.h"
#include "src/compare/steps.h"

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
    if (pair->difference.by == LIKENESS_UNKNOWN) return "has no value in a dump";
    return pair->difference.by == LIKENESS_SUMMARIES ? "has only a summary in a dump" : NULL;
}

static const struct pair *find_output(const struct pairing *pairing, int side, const struct sample *sample) {
    for (size_t i = 0; i < pairing->outputs.count; i++) {
        if (pairing->outputs.items[i]->samples[side] == sample) return pairing->outputs.items[i];
    }
    return NULL;
}

// The other side may have computed a tensor of that name without fetching it. Debugger V2 records what a function
// computes, and neither the call nor what was fetched.
static const struct pair *find_stand_in(const struct sample *sample, bool looks_inside) {
    while (looks_inside && !sample_is_compared(sample) && sample->source != sample) sample = sample->inputs[0];
    const struct pair *pair = sample->pair;
    return pair_has_data(pair) && (pair->evidence == BY_NAME || (looks_inside && pair->evidence == BY_STRUCTURE))
               ? pair
               : NULL;
}

static const char *weakness_of_fetch(const struct comparison *comparison, struct compared_fetch fetch, int side) {
    const struct sample *sample = samples_of(&comparison->pairing.sides[side], fetch.tensor).latest;
    if (dtype_kind(edge_dtype(fetch.tensor)) == KIND_OPAQUE && !(fetch.pair && pair_is_compared(fetch.pair)))
        return model_names_values(fetch.tensor.node->graph->model) ? "is a sequence or an optional"
                                                                   : "is a handle or a variant";
    if (!sample || sample->unrecorded) return side == SIDE_A ? "has no value in A" : "has no value in B";
    if (!fetch.pair) return side == SIDE_A ? "is only in A" : "is only in B";
    if (pair_is_fed(fetch.pair) && comparison->repeated) return "was taken from the dump, not computed";
    bool has_support = comparison->pairs.count > comparison->pairing.outputs.count && !fetch.pair->difference.both_nan;
    if (fetch.pair->evidence == BY_POSITION && !has_support && !pair_differs(fetch.pair))
        return "has a partner only by its position, and too little bears that out";
    return weakness_of(fetch.pair);
}

bool comparison_fetched(const struct comparison *comparison, const struct pair *pair) {
    for (size_t i = 0; i < comparison->fetches.count; i++) {
        if (comparison->fetches.items[i].pair == pair) return true;
    }
    return false;
}

static gdbg_status *check_fetch(const struct judge *judge, struct edge tensor, int side, bool looks_inside) {
    struct comparison *comparison = judge->comparison;
    const struct sample *sample = samples_of(&comparison->pairing.sides[side], tensor).latest;
    struct compared_fetch fetch = {tensor, sample ? find_output(&comparison->pairing, side, sample) : NULL};
    if (side == SIDE_B && fetch.pair && comparison_fetched(comparison, fetch.pair)) return NULL;
    if (sample && !fetch.pair) fetch.pair = find_stand_in(sample, looks_inside);
    TRY(VEC_PUSH(&comparison->fetches, fetch));
    const char *weakness = weakness_of_fetch(comparison, fetch, side);
    if (weakness)
        comparison_fall_short(comparison, "%sthe fetch %s%s %s.", judge->when, EDGE_ARGS(tensor), weakness);
    else
        comparison->fetches_with_nan += fetch.pair && fetch.pair->difference.both_nan;
    return NULL;
}

// With nothing fetched, any tensor may be the one that matters.
static void check_everything(const struct judge *judge) {
    struct comparison *comparison = judge->comparison;
    size_t count = comparison->lone[SIDE_A].count + comparison->lone[SIDE_B].count;
    for (size_t i = 0; i < comparison->pairs.count; i++) count += weakness_of(comparison->pairs.items[i]) != NULL;
    if (!count) return;
    comparison_fall_short(comparison,
                          "%sno fetch is known, so every tensor counts, and %zu lack%s a partner or a value.",
                          judge->when, count, count == 1 ? "s" : "");
}

// Only of loops that are the same one: a rewrite may take a tensor out of a loop, or unroll it.
static void check_passes(const struct judge *judge) {
    struct comparison *comparison = judge->comparison;
    for (size_t i = 0; i < comparison->pairs.count; i++) {
        const struct pair *pair = comparison->pairs.items[i];
        const struct sample *a = pair->samples[SIDE_A], *b = pair->samples[SIDE_B];
        if (a->iteration < 0 || b->iteration < 0 || pair->evidence != BY_NAME) continue;
        size_t in_a = samples_of(&comparison->pairing.sides[SIDE_A], a->tensor).count;
        size_t in_b = samples_of(&comparison->pairing.sides[SIDE_B], b->tensor).count;
        if (in_a == in_b) continue;
        comparison_fall_short(comparison, "%sa loop computed %s%s %zu time%s in A and %zu in B.", judge->when,
                              EDGE_ARGS(a->tensor), in_a, in_a == 1 ? "" : "s", in_b);
        return;
    }
}

gdbg_status *judge_coverage(struct comparison *comparison, const struct ending endings[2]) {
    struct judge judge = {comparison};
    if (comparison->run) snprintf(judge.when, sizeof judge.when, "in run %" PRIu64 ", ", comparison->run);
    for (int side = SIDE_A; side <= SIDE_B; side++) check_ending(&judge, side, &endings[side]);
    for (int side = SIDE_A; side <= SIDE_B; side++) {
        const edge_list *fetches = endings[side].fetches;
        bool looks_inside = side == SIDE_B && comparison->repeated && !endings[SIDE_A].fetches->count;
        for (size_t i = 0; i < fetches->count; i++) TRY(check_fetch(&judge, fetches->items[i], side, looks_inside));
    }
    if (comparison->fetches.count)
        check_passes(&judge);
    else
        check_everything(&judge);
    return text_status(&comparison->shortfall.reasons);
}

enum diff_verdict comparison_verdict(const struct comparison *comparison) {
    if (comparison_first(comparison)) return VERDICT_DIFFER;
    if (comparison->shortfall.run_failed) return VERDICT_FAILED;
    return comparison->shortfall.count ? VERDICT_INCOMPLETE : VERDICT_AGREE;
}
