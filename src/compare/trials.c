// B's run again, with some of A's values in it.
#include "runtime/tensor/convert.h"
#include "src/compare/steps.h"

// B's own counters and sizes keep its loops and shapes sound.
gdbg_status *replace_output(gdbg_tensor **output, gdbg_tensor *value, bool *replaced) {
    enum dtype dtype = (*output)->dtype;
    *replaced = value && dtype_is_numeric(value->dtype) && (dtype_is_float(dtype) || dtype_is_complex(dtype)) &&
                shape_equal(&value->shape, &(*output)->shape);
    if (!*replaced) return NULL;
    AUTO(gdbg_tensor) replacement = NULL;
    TRY(tensor_convert(value, dtype, &replacement));
    *replaced = value->dtype == dtype || tensor_is_finite(NULL, replacement) || !tensor_is_finite(NULL, value);
    if (*replaced) tensor_replace(output, STEAL(replacement));
    return NULL;
}

static gdbg_status *put_value_of_a(const struct pairing *pairing, const struct pair *pair, gdbg_tensor **output,
                                   bool *replaced) {
    AUTO(gdbg_tensor) value = NULL;
    TRY(pair_value_for(pairing, pair, SIDE_B, &value));
    return replace_output(output, value, replaced);
}

// The first of the pairs that have that very sample.
static struct pair *own_pairs(const struct sample *b) {
    return b->pair && b->pair->samples[SIDE_B] == b ? b->pair : NULL;
}

struct patch_trial {
    const struct comparison *comparison;
    const struct pair *patch;
    size_t looks_left; // for a tensor of A's among those that have no partner
    bool mends;
};

// Whether a new value of one of B's samples is that of a suspect of A's, as the old one was not.
static gdbg_status *match_suspects(struct patch_trial *trial, const struct sample *b, const gdbg_tensor *value) {
    struct dump_entry summary = {.dtype = value->dtype, .rank = value->shape.rank, .dims = value->shape.dims};
    tensor_measure(NULL, value, &summary.stats);
    const sample_list *suspects = &trial->comparison->apart[SIDE_A];
    for (size_t i = 0; summary.stats.std > 0 && i < suspects->count && !trial->mends; i++) {
        const struct sample *a = suspects->items[i];
        double close = samples_default_tolerance(a, b) / 10;
        if (a->order <= trial->patch->samples[SIDE_A]->order || !sample_computes(a) ||
            summaries_apart(a, &(struct sample){.summary = &summary}) > close || summaries_apart(a, b) <= close)
            continue;
        AUTO(gdbg_tensor) of_a = NULL;
        TRY(sample_value(&trial->comparison->pairing.sides[SIDE_A], a, &of_a));
        struct resemblance resemblance = {1};
        if (of_a) layout_find(of_a, value, &resemblance);
        trial->mends = resemblance.distance <= close;
    }
    return NULL;
}

// One integer outside loops may be replaced as well: at worst the run fails.
static gdbg_status *apply_patch(const struct pairing *pairing, const struct pair *patch, gdbg_tensor **output) {
    if (!patch->difference.exact || patch->samples[SIDE_B]->iteration >= 0)
        return put_value_of_a(pairing, patch, output, &(bool){false});
    AUTO(gdbg_tensor) value = NULL;
    TRY(pair_value_for(pairing, patch, SIDE_B, &value));
    if (value && value->dtype == (*output)->dtype) tensor_replace(output, STEAL(value));
    return NULL;
}

static gdbg_status *visit_patched(void *context, struct sample *sample, gdbg_tensor *value, gdbg_tensor **output) {
    struct patch_trial *trial = context;
    const struct pairing *pairing = &trial->comparison->pairing;
    const struct sample *patched = trial->patch->samples[SIDE_B];
    if (sample == patched) return apply_patch(pairing, trial->patch, output);
    if (sample->order < patched->order) return NULL;
    for (struct pair *pair = own_pairs(sample); pair; pair = pair->next_of_b) {
        struct difference left = pair->difference;
        if (left.relative > 0) TRY(pair_compare_value(pairing, pair, value, &left));
        pair->error = left.relative;
        trial->mends |= pair_differs(pair) && pair->error <= pair->tolerance / 10;
    }
    if (trial->looks_left && !sample->pair && sample_computes(sample)) {
        trial->looks_left--;
        TRY(match_suspects(trial, sample, value));
    }
    return NULL;
}

static void forget_trial(const struct comparison *comparison) {
    for (size_t i = 0; i < comparison->pairs.count; i++)
        comparison->pairs.items[i]->error = comparison->pairs.items[i]->difference.relative;
}

gdbg_status *try_patch(struct comparison *comparison, struct driver *b, struct pair *patch, bool *mends) {
    enum { MOST_LOOKS = 32 };
    const struct pairing *pairing = &comparison->pairing;
    forget_trial(comparison);
    struct patch_trial trial = {comparison, patch, mends ? MOST_LOOKS : 0};
    TRY(samples_replay(&pairing->sides[SIDE_B], b, visit_patched, &trial));
    bool differed = false, differs = false;
    for (size_t i = 0; i < pairing->outputs.count; i++) {
        const struct pair *output = pairing->outputs.items[i];
        differed |= pair_differs(output);
        differs |= output->error > output->tolerance;
    }
    patch->cures = differed && !differs;
    if (!mends) return NULL;
    *mends = trial.mends || patch->cures;
    forget_trial(comparison);
    return NULL;
}

static gdbg_status *visit_isolated(void *context, struct sample *sample, gdbg_tensor *value, gdbg_tensor **output) {
    const struct pairing *pairing = context;
    struct pair *pairs = own_pairs(sample);
    // A variable can be replaced only where it is read.
    if (!pairs && (pairs = own_pairs(sample->source)) && !pairs->replaced)
        return put_value_of_a(pairing, pairs, output, &pairs->replaced);
    bool replaced = false;
    for (struct pair *pair = own_pairs(sample); pair; pair = pair->next_of_b) {
        struct difference own = {0};
        TRY(pair_compare_value(pairing, pair, value, &own));
        if (own.by == LIKENESS_UNKNOWN) continue;
        pair->isolated = true;
        pair->own = own.relative;
        pair->replaced = own.relative == 0 && !replaced;
        if (!pair->replaced && !replaced) TRY(put_value_of_a(pairing, pair, output, &pair->replaced));
        replaced |= pair->replaced;
    }
    return NULL;
}

gdbg_status *isolate_nodes(struct comparison *comparison, struct driver *b) {
    return samples_replay(&comparison->pairing.sides[SIDE_B], b, visit_isolated, &comparison->pairing);
}

gdbg_status *undo_trials(struct driver *driver) { return driver_travel(driver, (struct mark){driver->at.run}, NULL); }
