// Pairing by what tensors hold, in any layout.
#include "base/interrupt.h"
#include "src/compare/pairing/pairing.h"

#include <math.h>

enum {
    NEIGHBOURS = 16,  // that are looked at on either hand, in the order of deviations
    MOST_TRIES = 4,   // of those, element by element
    FEW_ELEMENTS = 8, // so few integers or constants are equal by chance
};

// Whether agreeing with it means anything.
static bool is_distinctive(const struct sample *sample) {
    const struct dump_entry *summary = sample->summary;
    if (!summary || summary->value != DUMP_STORED || sample_is_carrier(sample)) return false;
    bool is_computed_float = dtype_is_float(summary->dtype) && !sample->fixed;
    if (sample_count(sample) == 1) return is_computed_float && summary->stats.std == 0 && summary->stats.min != 0;
    return summary->stats.std > 0 && (is_computed_float || sample_count(sample) > FEW_ELEMENTS);
}

// By size, then by deviation, then by mean.
static int compare_sketches(const void *left, const void *right) {
    const struct sample *a = *(struct sample *const *)left, *b = *(struct sample *const *)right;
    const struct tensor_stats *x = &a->summary->stats, *y = &b->summary->stats;
    if (sample_count(a) != sample_count(b)) return sample_count(a) < sample_count(b) ? -1 : 1;
    if (x->std != y->std) return x->std < y->std ? -1 : 1;
    if (x->mean != y->mean) return x->mean < y->mean ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

static size_t place_among(const sample_list *sorted, struct sample *sample) {
    size_t low = 0, high = sorted->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_sketches(&sorted->items[middle], &sample) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static gdbg_status *resemblance_of(const struct pairing *pairing, const gdbg_tensor *a, const struct sample *b,
                                   struct layout *layout, struct resemblance *out) {
    AUTO(gdbg_tensor) value = NULL;
    TRY(sample_value(&pairing->sides[SIDE_B], b, &value));
    *layout = layout_find(a, value, out);
    return NULL;
}

// Tensors that agree

struct close_sample {
    struct sample *sample;
    double apart;
};

// The closest first. Of equals, a free one, and then the one that the others were made of.
static int compare_neighbours(const void *left, const void *right) {
    const struct close_sample *a = left, *b = right;
    if (a->apart != b->apart) return a->apart < b->apart ? -1 : 1;
    if (!a->sample->pair != !b->sample->pair) return a->sample->pair ? 1 : -1;
    return a->sample->order < b->sample->order ? -1 : 1;
}

static size_t find_neighbours(const sample_list *sorted, struct sample *a, struct close_sample out[2 * NEIGHBOURS]) {
    const double rounding = 1e-6;
    size_t place = place_among(sorted, a), count = 0;
    for (size_t i = place - MIN(place, NEIGHBOURS); i < MIN(sorted->count, place + NEIGHBOURS); i++) {
        struct sample *b = sorted->items[i];
        double apart = summaries_apart(a, b), most = sample_count(a) == 1 ? rounding : samples_default_tolerance(a, b);
        // What only moves data is one more form of a tensor that may have its partner already.
        bool is_free = !b->pair || b->pair->settled || sample_only_moves(a);
        if (apart <= most && is_free && a->fixed == b->fixed)
            out[count++] = (struct close_sample){b, fmax(apart, rounding)};
    }
    qsort(out, count, sizeof *out, compare_neighbours);
    return count;
}

static gdbg_status *find_equal(struct pairing *pairing, const sample_list *sorted, struct sample *a) {
    struct close_sample neighbours[2 * NEIGHBOURS];
    size_t count = find_neighbours(sorted, a, neighbours);
    AUTO(gdbg_tensor) value = NULL;
    if (count) TRY(sample_value(&pairing->sides[SIDE_A], a, &value));
    for (size_t i = 0; i < MIN(count, MOST_TRIES) && !a->pair; i++) {
        struct sample *b = neighbours[i].sample;
        struct layout layout = {0};
        struct resemblance resemblance = {0};
        TRY(resemblance_of(pairing, value, b, &layout, &resemblance));
        // A few large elements, or a large mean, would let anything pass the tolerance.
        double tolerance = samples_default_tolerance(a, b);
        if (value->count > 1 && resemblance.distance > 2 * tolerance) continue;
        struct pair *pair = NULL;
        TRY(pair_new(pairing, (struct sample *[]){a, b}, BY_VALUE, &layout, &pair));
        pair->settled = true;
        if (pair->error <= tolerance) pair_adopt(pair);
    }
    return NULL;
}

gdbg_status *pair_by_value(struct pairing *pairing) {
    const sample_list *as = &pairing->sides[SIDE_A].list, *bs = &pairing->sides[SIDE_B].list;
    AUTO_FREE sample_list sorted = {0};
    for (size_t i = 0; i < bs->count; i++) {
        if (is_distinctive(bs->items[i])) TRY(VEC_PUSH(&sorted, bs->items[i]));
    }
    if (!sorted.count) return NULL;
    qsort(sorted.items, sorted.count, sizeof *sorted.items, compare_sketches);
    for (size_t i = 0; i < as->count; i++) {
        TRY(interrupt_check());
        if (!as->items[i]->pair && is_distinctive(as->items[i])) TRY(find_equal(pairing, &sorted, as->items[i]));
    }
    return NULL;
}

// Tensors that do not

enum {
    MOST_SUSPECTS = 32, // of each side
    MOST_RELATIVES = 6, // of one of A's
    // A fault may leave no likeness at all, so the first few after the last that agree are tried with each other
    // anyway.
    EARLIEST = 3,
};

static gdbg_status *choose_suspects(const sample_list *unpaired, sample_list *out) {
    for (size_t i = 0; i < unpaired->count && out->count < MOST_SUSPECTS; i++) {
        struct sample *sample = unpaired->items[i];
        if (sample_computes(sample) && dtype_is_float(sample_dtype(sample)) && sample->summary->value == DUMP_STORED)
            TRY(VEC_PUSH(out, sample));
    }
    return NULL;
}

// A wrong scale or sign leaves them so.
static bool are_related(struct resemblance resemblance, size_t count) {
    double by_chance = 4 / sqrt((double)count);
    return fabs(resemblance.correlation) > fmin(0.95, fmax(0.4, by_chance));
}

// The latest of B's comes first: if it will do, the fault is not after it.
static gdbg_status *add_relatives(struct pairing *pairing, struct sample *a, bool is_early, const sample_list *bs,
                                  pair_list *out) {
    AUTO(gdbg_tensor) value = NULL;
    TRY(sample_value(&pairing->sides[SIDE_A], a, &value));
    struct pair relatives[MOST_RELATIVES];
    size_t count = 0, of_its_size = 0;
    for (size_t i = 0; i < bs->count && count < MOST_RELATIVES; i++) {
        if (sample_count(bs->items[i]) != sample_count(a)) continue;
        struct resemblance resemblance = {0};
        relatives[count] = (struct pair){{a, bs->items[i]}};
        TRY(resemblance_of(pairing, value, bs->items[i], &relatives[count].layout, &resemblance));
        count += (is_early && of_its_size++ < EARLIEST) || are_related(resemblance, value->count);
    }
    while (count--) {
        struct pair *pair = NULL;
        TRY(pair_new(pairing, relatives[count].samples, BY_TRIAL, &relatives[count].layout, &pair));
        if (pair_differs(pair)) TRY(VEC_PUSH(out, pair));
    }
    return NULL;
}

gdbg_status *find_pairs_to_try(struct pairing *pairing, const sample_list unpaired[2], size_t enough, pair_list *out) {
    AUTO_FREE sample_list as = {0}, bs = {0};
    TRY(choose_suspects(&unpaired[SIDE_A], &as));
    TRY(choose_suspects(&unpaired[SIDE_B], &bs));
    for (size_t i = 0; i < as.count && out->count < enough; i++)
        TRY(add_relatives(pairing, as.items[i], i < EARLIEST, &bs, out));
    return NULL;
}
