// The nodes without a partner on the way to a difference, and which of them is to blame.
#include "runtime/graph/node_traits.h"
#include "src/compare/steps.h"

// Where a pair's nodes are not the same, one that only carries or dequantises has no partner in truth.
static bool is_extra(const struct pair *pair, int side) {
    const struct sample *sample = pair->samples[side];
    return sample->carriage != CARRIES_NOTHING && sample->carriage != pair->samples[!side]->carriage;
}

// An output's second pair starts where its first ends.
static bool has_own_inputs(const struct pair *pair, int side) {
    return side == SIDE_B || pair->samples[side]->pair == pair;
}

static gdbg_status *list_unpaired(const struct samples *samples, const struct pair *pair, int side, sample_list *out) {
    struct sample *start = pair->samples[side];
    out->count = 0;
    if (pair->after_run || !has_own_inputs(pair, side)) return NULL;
    AUTO_FREE bool *leads = NULL;
    TRY(NEW(leads, start->order + 1));
    leads[start->order] = true;
    for (size_t i = start->order + 1; i-- > 0;) {
        const struct sample *sample = samples->list.items[i];
        // The size of a tensor is not its content.
        for (int k = 0; leads[i] && node_math(sample->tensor.node) != MATH_SHAPE && k < sample->input_count; k++) {
            if (sample->inputs[k] && !sample_is_compared(sample->inputs[k])) leads[sample->inputs[k]->order] = true;
        }
    }
    leads[start->order] = is_extra(pair, side);
    for (size_t i = 0; i <= start->order; i++) {
        struct sample *sample = samples->list.items[i];
        if (leads[i] && sample->summary && sample->source == sample &&
            (sample == start || !pair_has_data(sample->pair)))
            TRY(VEC_PUSH(out, sample));
    }
    return NULL;
}

gdbg_status *find_unpaired_before(const struct comparison *comparison, const struct pair *pair, sample_list out[2]) {
    for (int side = SIDE_A; side <= SIDE_B; side++)
        TRY(list_unpaired(&comparison->pairing.sides[side], pair, side, &out[side]));
    return NULL;
}

// Origins

// The likeliest to do harm among the unpaired samples that lead to one.
struct culprit {
    enum { HARMLESS, IS_CONSTANT, MOVES, ROUNDS, COMPUTES } kind;
    double loss; // of one that rounds
    const struct sample *sample;
};

static struct culprit worse_of(struct culprit first, struct culprit second) {
    return second.kind > first.kind || (second.kind == first.kind && second.loss > first.loss) ? second : first;
}

static struct culprit culprit_before(const struct culprit *culprits, const struct sample *sample) {
    struct culprit worst = {0};
    for (int i = 0; i < sample->input_count; i++) {
        if (sample->inputs[i] && !sample_is_compared(sample->inputs[i]))
            worst = worse_of(worst, culprits[sample->inputs[i]->order]);
    }
    return worst;
}

// Rounding is the work of the cast or the quantiser, and shows in the float that comes of it.
static gdbg_status *weigh_rounding(const struct samples *samples, const struct sample *sample, struct culprit *out) {
    bool dequantises = sample->carriage == CARRIES_DEQUANTISED;
    const struct sample *rounder = dequantises ? sample->inputs[0]->source : sample;
    AUTO(gdbg_tensor) before = NULL;
    AUTO(gdbg_tensor) after = NULL;
    TRY(sample_value(samples, rounder->inputs[0], &before));
    TRY(sample_value(samples, sample, &after));
    struct difference loss = {0};
    if (before && after) TRY(difference_of_values(before, after, &loss));
    bool is_usual = !dequantises && loss.relative <= default_tolerance(sample->narrowest);
    *out = (struct culprit){is_usual ? HARMLESS : ROUNDS, loss.relative, rounder};
    return NULL;
}

static gdbg_status *weigh(const struct samples *samples, const struct sample *sample, struct culprit *out) {
    *out = (struct culprit){HARMLESS, .sample = sample};
    if (sample->unrecorded || sample->carriage == CARRIES_COPY || sample->carriage == CARRIES_QUANTISED) return NULL;
    if (sample_is_carrier(sample)) return weigh_rounding(samples, sample, out);
    if (sample->carriage == CARRIES_DEQUANTISED)
        out->kind = ROUNDS;
    else
        out->kind = sample->fixed ? IS_CONSTANT : sample_only_moves(sample) ? MOVES : COMPUTES;
    return NULL;
}

// Leaves out the samples that were compared, unless they are extra in their pairs.
static gdbg_status *find_culprits(const struct samples *samples, int side, struct culprit **out) {
    AUTO_FREE struct culprit *culprits = NULL;
    TRY(NEW(culprits, samples->list.count));
    for (size_t i = 0; i < samples->list.count; i++) {
        const struct sample *sample = samples->list.items[i];
        struct culprit own = {0};
        if (!sample_is_compared(sample) || is_extra(sample->pair, side)) TRY(weigh(samples, sample, &own));
        if (node_math(sample->tensor.node) != MATH_SHAPE) culprits[i] = worse_of(culprit_before(culprits, sample), own);
    }
    *out = STEAL(culprits);
    return NULL;
}

static bool is_in_both(const struct sample *sample) {
    return sample->namesake && same_function(sample, sample->namesake);
}

static const struct sample *origin_of(const struct pair *pair, struct culprit in_a, struct culprit in_b) {
    const struct sample *a = pair->samples[SIDE_A], *b = pair->samples[SIDE_B];
    if (is_extra(pair, SIDE_B) || same_function(a, b)) {
        bool is_rewritten = !is_extra(pair, SIDE_B) && op_equal(a->tensor.node->op, b->tensor.node->op) &&
                            !nodes_are_alike(a->tensor.node, b->tensor.node);
        if (in_b.kind > in_a.kind && !(is_rewritten && in_b.kind < COMPUTES) && in_b.kind != IS_CONSTANT &&
            !is_in_both(in_b.sample))
            return in_b.sample;
    }
    // One node of B does the work of several of A's.
    return pair->evidence == BY_TRIAL && in_b.kind < ROUNDS && !is_in_both(b) ? b : NULL;
}

gdbg_status *blame_unpaired(struct comparison *comparison) {
    AUTO_FREE struct culprit *in_a = NULL, *in_b = NULL;
    TRY(find_culprits(&comparison->pairing.sides[SIDE_A], SIDE_A, &in_a));
    TRY(find_culprits(&comparison->pairing.sides[SIDE_B], SIDE_B, &in_b));
    for (size_t i = 0; i < comparison->pairs.count; i++) {
        struct pair *pair = comparison->pairs.items[i];
        if (pair->role != ROLE_ADDS || pair_is_fed(pair)) continue;
        const struct sample *a = pair->samples[SIDE_A], *b = pair->samples[SIDE_B];
        struct culprit of_a = has_own_inputs(pair, SIDE_A) ? in_a[a->order] : (struct culprit){0},
                       of_b = in_b[b->order];
        pair->origin = origin_of(pair, of_a, of_b);
        // What only moves data, and does so on both sides alike, hands on the work of nodes that have no partner.
        bool hands_on = a->carriage == CARRIES_COPY
                            ? b->carriage == CARRIES_COPY
                            : sample_only_moves(a) && nodes_are_alike(a->tensor.node, b->tensor.node);
        hands_on |= sample_only_moves(a) && pair->origin && !sample_only_moves(pair->origin) && pair->origin != b;
        if (hands_on && MAX(of_a.kind, of_b.kind) > IS_CONSTANT) pair->role = ROLE_PASSES;
    }
    return NULL;
}
