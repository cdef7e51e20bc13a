#include "src/compare/comparison.h"

#include "src/compare/pairing/pairing.h"
#include "src/compare/steps.h"

void comparison_free(struct comparison *comparison) {
    for (int side = SIDE_A; side <= SIDE_B; side++) {
        free(comparison->lone[side].items);
        free(comparison->apart[side].items);
    }
    free(comparison->pairs.items);
    free(comparison->fetches.items);
    free(comparison->quantisation.places.items);
    text_free(&comparison->shortfall.reasons);
    pairing_free(&comparison->pairing);
    *comparison = (struct comparison){0};
}

const struct pair *comparison_first(const struct comparison *comparison) {
    for (size_t i = 0; i < comparison->pairs.count; i++) {
        if (pair_differs(comparison->pairs.items[i])) return comparison->pairs.items[i];
    }
    return NULL;
}

enum dtype comparison_narrowest(const struct comparison *comparison) {
    enum dtype narrowest = comparison->pairing.state_narrowest;
    for (size_t i = 0; i < comparison->pairs.count; i++) {
        for (int side = SIDE_A; side <= SIDE_B; side++) {
            enum dtype dtype = comparison->pairs.items[i]->samples[side]->narrowest;
            if (default_tolerance(dtype) > default_tolerance(narrowest)) narrowest = dtype;
        }
    }
    return narrowest;
}

// The list

static gdbg_status *list_pair(struct comparison *comparison, struct pair *pair) {
    if (!pair_has_data(pair)) return NULL;
    struct sample *b = pair->samples[SIDE_B];
    pair->next_of_b = b->pair;
    b->pair = pair;
    return VEC_PUSH(&comparison->pairs, pair);
}

static struct pair *output_pair_of(const struct pairing *pairing, const struct sample *a) {
    for (size_t i = 0; a->root->is_output && i < pairing->outputs.count; i++) {
        if (pairing->outputs.items[i]->samples[SIDE_A] == a) return pairing->outputs.items[i];
    }
    return NULL;
}

// An output has a second pair where B goes on to quantise what its node gives.
static gdbg_status *list_pairs_of(struct comparison *comparison, struct sample *a) {
    struct pair *output = output_pair_of(&comparison->pairing, a);
    if (!output) return list_pair(comparison, a->pair);
    const struct sample *b = output->samples[SIDE_B];
    if (a->pair && a->pair != output && a->carriage != CARRIES_COPY && a->pair->samples[SIDE_B] != b)
        TRY(list_pair(comparison, a->pair));
    else
        a->pair = output;
    return list_pair(comparison, output);
}

struct timed_pair {
    size_t moment, place;
    struct pair *pair;
};

static int in_time(const void *left, const void *right) {
    const struct timed_pair *a = left, *b = right;
    if (a->moment != b->moment) return a->moment < b->moment ? -1 : 1;
    return a->place < b->place ? -1 : 1;
}

// A run may load all its constants first. One that is paired only through the node that takes it belongs beside that
// node, where it cannot come before a fault that has misled the pairing.
static gdbg_status *move_constants_to_their_use(struct comparison *comparison) {
    const sample_list *samples = &comparison->pairing.sides[SIDE_A].list;
    AUTO_FREE size_t *moments = NULL; // one more than the order of the first sample that needs it
    AUTO_FREE struct timed_pair *timed = NULL;
    TRY(NEW(moments, samples->count));
    TRY(NEW(timed, comparison->pairs.count));
    for (size_t i = samples->count; i-- > 0;) {
        const struct sample *sample = samples->items[i];
        if (!sample->fixed || !moments[i]) moments[i] = i + 1;
        for (int k = 0; k < sample->input_count; k++) {
            size_t *moment = sample->inputs[k] ? &moments[sample->inputs[k]->order] : NULL;
            if (moment && (!*moment || moments[i] < *moment)) *moment = moments[i];
        }
    }
    for (size_t i = 0; i < comparison->pairs.count; i++) {
        struct pair *pair = comparison->pairs.items[i];
        timed[i] = (struct timed_pair){moments[pair->samples[SIDE_A]->order], i, pair};
    }
    qsort(timed, comparison->pairs.count, sizeof *timed, in_time);
    for (size_t i = 0; i < comparison->pairs.count; i++) comparison->pairs.items[i] = timed[i].pair;
    return NULL;
}

gdbg_status *list_pairs(struct comparison *comparison) {
    const sample_list *as = &comparison->pairing.sides[SIDE_A].list, *bs = &comparison->pairing.sides[SIDE_B].list;
    for (size_t i = 0; i < bs->count; i++) {
        struct sample *b = bs->items[i];
        if (pair_has_data(b->pair) && b->pair->samples[SIDE_B] == b) b->pair = NULL;
    }
    comparison->pairs.count = 0;
    for (size_t i = 0; i < as->count; i++) TRY(list_pairs_of(comparison, as->items[i]));
    if (!comparison->pairing.same_model && !comparison->pairing.names_serve)
        TRY(move_constants_to_their_use(comparison));
    for (int side = SIDE_A; side <= SIDE_B; side++) {
        const sample_list *list = side == SIDE_A ? as : bs;
        comparison->lone[side].count = 0;
        for (size_t i = 0; i < list->count; i++) {
            struct sample *sample = list->items[i];
            if (sample->summary && sample->source == sample && !pair_has_data(sample->pair))
                TRY(VEC_PUSH(&comparison->lone[side], sample));
        }
    }
    return NULL;
}

gdbg_status *comparison_make(struct comparison *comparison, const struct ending endings[2]) {
    TRY(find_pairs(&comparison->pairing, (const edge_list *[]){endings[SIDE_A].fetches, endings[SIDE_B].fetches}));
    TRY(list_pairs(comparison));
    return judge_coverage(comparison, endings);
}

gdbg_status *comparison_take_variable(struct comparison *comparison, const struct pair *variable,
                                      gdbg_tensor *const values[2]) {
    struct pairing *pairing = &comparison->pairing;
    struct sample *samples[2] = {0};
    for (int side = SIDE_A; side <= SIDE_B; side++)
        TRY(samples_make(&pairing->sides[side], variable->samples[side]->tensor, values[side], &samples[side]));
    struct pair *pair = NULL;
    TRY(pair_new(pairing, samples, variable->evidence, &variable->layout, &pair));
    pair->after_run = true;
    pair->role = ROLE_ADDS;
    return pair_differs(pair) ? VEC_PUSH(&comparison->pairs, pair) : NULL;
}

// Where they part

// The first pair that differs and is computed, from the data or else from anything. NULL if there is none.
static struct pair *first_computed(const struct comparison *comparison, bool from_data) {
    for (size_t i = 0; i < comparison->pairs.count; i++) {
        struct pair *pair = comparison->pairs.items[i];
        const struct sample *a = pair->samples[SIDE_A];
        if (pair_differs(pair) && (!a->fixed || (!from_data && a->root->input_count))) return pair;
    }
    return NULL;
}

// Past a fault, graphs that are built differently have nothing that pairs by value, so the first pair that differs may
// be as far off as an output. The earliest pair whose repair mends what follows is the nearest to the fault.
static gdbg_status *close_in(struct comparison *comparison, struct driver *b) {
    enum { MOST_TRIALS = 48 };
    const struct pair *first = first_computed(comparison, true);
    if (!first) return NULL;
    TRY(find_unpaired_before(comparison, first, comparison->apart));
    AUTO_FREE pair_list candidates = {0};
    TRY(find_pairs_to_try(&comparison->pairing, comparison->apart, MOST_TRIALS, &candidates));
    // Any node of B that is followed by the right op mends a little. So among those tried with one of A's, the first
    // that cures the outputs is taken, or else the earliest in B.
    struct pair *chosen = NULL;
    for (size_t i = 0; i < candidates.count; i++) {
        struct pair *candidate = candidates.items[i];
        if (chosen && (chosen->cures || chosen->samples[SIDE_A] != candidate->samples[SIDE_A])) break;
        bool mends = false;
        TRY(try_patch(comparison, b, candidate, &mends));
        if (mends) chosen = candidate;
    }
    if (!chosen) return NULL;
    TRY(settle_pair(&comparison->pairing, chosen));
    return list_pairs(comparison);
}

// After a fault everything differs, whether or not it was meant to agree. With the fault mended, that shows.
static gdbg_status *drop_false_pairs(struct comparison *comparison, struct driver *b) {
    struct pair *first = first_computed(comparison, false);
    if (!first || comparison->pairing.names_serve) return NULL;
    TRY(try_patch(comparison, b, first, NULL));
    first->settled = true;
    prune_pairs(&comparison->pairing, true);
    return list_pairs(comparison);
}

gdbg_status *comparison_explain(struct comparison *comparison, struct driver *const drivers[2]) {
    if (!comparison_first(comparison)) return NULL;
    if (drivers[SIDE_B]) {
        TRY(close_in(comparison, drivers[SIDE_B]));
        TRY(drop_false_pairs(comparison, drivers[SIDE_B]));
        TRY(isolate_nodes(comparison, drivers[SIDE_B]));
        TRY(find_drift(comparison));
        if (!comparison_first(comparison)) return undo_trials(drivers[SIDE_B]);
    }
    TRY(find_roles(comparison));
    TRY(blame_unpaired(comparison));
    TRY(find_unpaired_before(comparison, comparison_first(comparison), comparison->apart));
    return drivers[SIDE_A] && drivers[SIDE_B] ? rank_quantisation(comparison, drivers) : NULL;
}
